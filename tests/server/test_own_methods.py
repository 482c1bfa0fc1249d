import sys

from thenar import Gallery

MATCHER = """
import os

class Mine:
    def extract(self, sample):
        return sample.grey((16, 16))

    def compare(self, reference, probe):
        return 1 / 0 if "FAULT" in os.environ else -abs(reference - probe).mean()
"""


def test_no_request_loads_code_and_a_fault_goes_only_to_the_log(start, hand, tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("served", "requested"):
        (tmp_path / f"{name}.py").write_text(MATCHER)
    (tmp_path / "site").mkdir()
    for person in range(48):
        (tmp_path / f"site/{person}.png").write_bytes(hand(person))
    with Gallery(tmp_path / "club.db", key_file=tmp_path / "club.key") as gallery:
        gallery.calibrate(tmp_path / "site", trait="vein-crop", method="served:Mine", pattern="{subject}")
        gallery.enroll("member-0", hand(0))
    site = start()

    def verify(**fields):
        return site.operator.upload("verify", hand(0), subject="member-0", **fields)

    assert verify().json()["accepted"]
    for field in ("method", "trait", "model"):
        verify(**{field: "requested:Mine"})
    assert "requested" not in sys.modules

    monkeypatch.setenv("FAULT", "")
    answer = verify()
    assert answer.status_code == 503
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in answer.text
