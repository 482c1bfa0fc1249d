import base64
import csv
import io
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
import sqlalchemy as sa
from PIL import Image

from thenar import images, synthetic
from thenar.comparing import registry
from thenar.gallery import Limits
from thenar.members import self_check
from thenar.server import preview

TOLD_TO_TERMINALS = {"accepted", "reason", "subject", "retry_after", "replayed", "door"}


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


BLANK = encoded(np.full((256, 256), 128, np.uint8))


def test_enrol_verify_identify_and_remove(start, hand):
    site = start()
    assert site.terminal.upload("identify", hand(1)).json()["subject"] is None
    enrolled = site.operator.upload("enroll", hand(1), hand(1, 2), subject="member-1", trait="vein-crop")
    assert len(enrolled.json()["qualities"]) == 2
    assert site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["accepted"]
    assert site.terminal.upload("verify", hand(2), hand(1, 1), subject="member-1").json()["accepted"]
    assert not site.terminal.upload("verify", hand(2), subject="member-1").json()["accepted"]
    assert site.terminal.upload("identify", hand(1, 1)).json()["subject"] == "member-1"
    assert site.terminal.upload("identify", hand(2)).json()["subject"] is None
    assert site.operator.upload("enroll", hand(1, 1), subject="member-2").status_code == 409
    assert site.operator.delete("/v1/subjects/member-1").status_code == 204
    assert site.operator.delete("/v1/subjects/member-1").status_code == 404
    assert not site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["accepted"]


def test_every_route_asks_for_its_role(site):
    monitor = site.client(site.gallery.keys.create("monitor")[1])
    allowed = {
        site.terminal: {"terminal"},
        monitor: {"monitor"},
        site.operator: {"terminal", "monitor", "operator"},
        site.admin: {"terminal", "monitor", "operator", "admin"},
    }
    paths = site.terminal.get("/openapi.json").json()["paths"]
    del paths["/healthz"]
    assert len(paths) > 10
    for path, operations in paths.items():
        for method, operation in operations.items():
            assert site.stranger.request(method, path).status_code == 401
            assert site.client("thenar_wrong").request(method, path).status_code == 401
            for client, tags in allowed.items():
                refused = client.request(method, path).status_code == 403
                assert refused == (operation["tags"][0] not in tags), (method, path)
    for path in ("/openapi.json", "/docs", "/console/../openapi.json", "/console/%2e%2e/app.py", "/healthz/"):
        assert site.stranger.get(path).status_code == 401


def test_a_revoked_key_is_refused_at_once_on_every_replica(start):
    first, second = start(), start()
    made = first.admin.post("/v1/keys", json={"role": "terminal", "name": "gate"}).json()
    gate = second.client(made["key"])
    assert gate.get("/v1/me").json()["name"] == "gate"
    assert made["key"] not in first.admin.get("/v1/keys").text
    assert first.admin.delete(f"/v1/keys/{made['id']}").status_code == 204
    assert gate.get("/v1/me").status_code == 401


def test_only_operators_see_scores(site, hand):
    for image in (hand(1, 1), hand(2)):
        assert set(site.terminal.upload("verify", image, subject="member-1").json()) == TOLD_TO_TERMINALS
        assert set(site.terminal.upload("identify", image, top=3).json()) == TOLD_TO_TERMINALS
    direct = site.gallery.verify("member-1", hand(1, 1))
    told = site.operator.upload("verify", hand(1, 1), subject="member-1").json()
    assert (told["score"], told["threshold"]) == (direct.score, direct.threshold)
    assert site.operator.upload("identify", hand(2)).json()["candidates"][0]["subject"] == "member-1"


def test_a_terminal_can_tighten_far_but_not_loosen_it(club, hand):
    site = club(far=1e-5)
    ask = {"subject": "member-1"}
    assert site.terminal.upload("verify", hand(1, 1), far=1e-4, **ask).status_code == 403
    assert site.terminal.upload("identify", hand(1, 1), far=1e-4).status_code == 403
    assert site.terminal.upload("verify", hand(1, 1), far="nan", **ask).status_code == 400
    assert not site.terminal.upload("verify", hand(1, 1), far=1e-300, **ask).json()["accepted"]
    assert site.operator.upload("verify", hand(1, 1), **ask).json()["threshold"] == pytest.approx(5)
    assert site.operator.upload("verify", hand(1, 1), far=0.01, **ask).json()["threshold"] == pytest.approx(2)


@pytest.mark.parametrize("traits", [1, 2])
def test_unknown_and_known_names_fail_alike(site, hand, traits):
    if traits == 2:
        site.gallery.enroll("member-3", hand(3, trait="palm-crop"), trait="palm-crop")

    def story(name):
        tries = [(BLANK, {}), (b"text", {}), (hand(2), {"trait": "palm-crop"}), (hand(2), {})]
        tries += 6 * [(hand(2), {"trait": "vein-crop"})]
        replies = [site.terminal.upload("verify", image, subject=name, **more) for image, more in tries]
        told = [{**reply.json(), "subject": None, "retry_after": None} for reply in replies]
        return told, [(reply.status_code, sorted(reply.headers)) for reply in replies]

    known = story("member-1")
    assert known == story("member-9")
    assert known[0][-1]["reason"] == "locked"


def test_a_guest_of_another_trait_stops_no_door(site, hand):
    site.gallery.enroll("guest", hand(3, trait="palm-crop"), trait="palm-crop")
    assert site.terminal.upload("identify", hand(1, 1)).json()["subject"] == "member-1"
    assert site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["accepted"]
    assert site.terminal.upload("preview", hand(1, 1)).json()["usable"]


def test_staff_are_told_of_raised_thresholds(site):
    with site.gallery._store.writing() as transaction:
        self_check.write(transaction, "vein-crop", self_check.SelfCheck(1.5), 1)
    assert site.operator.get("/v1/me").json()["raised"] == {"vein-crop": 1.5}
    assert site.terminal.get("/v1/me").json()["raised"] == {}


def test_the_service_is_not_healthy_while_it_cannot_write(site):
    def read_only(connection, *_):
        connection.execute("PRAGMA query_only = ON")

    sa.event.listen(site.gallery._store.database._engine, "checkout", read_only)
    assert site.terminal.get("/v1/me").status_code == 200
    assert site.stranger.get("/healthz").status_code == 503


def test_a_lock_holds_across_replicas_until_unlock(club, start, hand):
    first, second = club(), start()
    doors = [replica.client(first.keys["terminal"]) for replica in (first, second, start())]
    for door in [*doors, *doors][:5]:
        assert door.upload("verify", hand(2), subject="member-1").json()["reason"] == "no_match"
    locked = doors[2].upload("verify", hand(1, 1), subject="member-1").json()
    assert (locked["accepted"], locked["reason"]) == (False, "locked")
    assert 0 < locked["retry_after"] <= 60
    assert second.operator.delete("/v1/locks/member-1").status_code == 204
    assert first.terminal.upload("verify", hand(1, 1), subject="member-1").json()["accepted"]


def test_a_flood_slows_only_that_terminal(club, hand):
    site = club(limits=Limits(slow_after=2))
    replies = [site.terminal.upload("identify", hand(2)) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 30
    assert site.terminal.upload("identify", hand(1, 1)).json()["accepted"]
    namesake = site.client(site.gallery.keys.create("terminal")[1])
    assert namesake.upload("identify", hand(2)).status_code == 200


def test_expiry_is_told_only_after_a_match(site, hand):
    def set_day(day):
        return site.operator.patch("/v1/subjects/member-1", json={"valid_until": day}).status_code

    assert [set_day(0), set_day("0"), set_day("31/12/2030"), set_day("2020-01-01")] == [400, 400, 400, 204]
    assert site.terminal.upload("verify", hand(2), subject="member-1").json()["reason"] == "no_match"
    assert site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["reason"] == "expired"
    assert site.terminal.upload("identify", hand(1, 1)).json()["reason"] == "expired"
    assert set_day(None) == 204
    assert site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["accepted"]
    site.operator.upload("enroll", hand(2), subject="member-2", valid_until="2020-01-01")
    assert site.operator.delete("/v1/expired").json() == {"removed": ["member-2"]}


def test_a_mistyped_or_doubled_field_is_refused(site, hand):
    reply = site.operator.upload("enroll", hand(2), subject="member-2", valid_untill="2020-01-01")
    assert reply.status_code == 400
    assert "valid_untill" in reply.json()["message"]
    assert site.terminal.upload("identify", hand(2), hand(1, 1)).status_code == 400
    assert site.operator.upload("enroll", hand(2), subject=["member-2", "member-3"]).status_code == 400
    assert site.gallery.count() == 1


@pytest.mark.parametrize("name", ["a/b", "../keys", "100% ?#&", "Ζωή 会員", '=HYPERLINK("x")'])
def test_names_stay_text(start, hand, name):
    site = start()
    site.operator.upload("enroll", hand(1), subject=name, trait="vein-crop").raise_for_status()
    assert site.operator.get("/v1/subjects", params={"search": name}).json()["subjects"][0]["name"] == name
    rows = list(csv.DictReader(io.StringIO(site.operator.get("/v1/log.csv", params={"subject": name}).text)))
    assert [row["subject"] for row in rows] == [f"'{name}" if name[0] == "=" else name]
    assert site.operator.delete(f"/v1/subjects/{quote(name, safe='')}").status_code == 204


def test_a_repeat_is_logged_once(site, hand):
    def ask(image):
        return site.terminal.upload("verify", image, subject="member-1", headers={"Idempotency-Key": "v-1"})

    with ThreadPoolExecutor(4) as pool:
        replies = [reply.json() for reply in pool.map(ask, 4 * [hand(1, 1)])]
    assert all(reply["accepted"] for reply in replies)
    assert sorted(reply["replayed"] for reply in replies) == [False, True, True, True]
    assert ask(hand(2)).status_code == 409
    events = site.operator.get("/v1/log", params={"subject": "member-1"}).json()["events"]
    assert [event["action"] for event in events] == ["verify", "enroll"]
    assert events[0]["actor"].startswith("terminal (")


def test_the_log_is_read_in_pages_and_exported_whole(site, monkeypatch):
    monkeypatch.setattr("thenar.server.desk._CSV_LINES_AT_ONCE", 2)
    newest = site.operator.get("/v1/log", params={"limit": 3}).json()["events"]
    rest = site.operator.get("/v1/log", params={"before": newest[-1]["id"]}).json()["events"]
    exported = site.operator.get("/v1/log.csv").content.decode("utf-8-sig")
    assert [int(row["id"]) for row in csv.DictReader(io.StringIO(exported))] == [4, 3, 2, 1]
    assert [event["id"] for event in newest + rest] == [4, 3, 2, 1]


def test_concurrent_scores_equal_sequential_ones(club, hand):
    site = club(limits=Limits(failures=1000))
    probes = 4 * [hand(1, 1), hand(2), hand(1, 2), hand(3)]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda image: site.operator.upload("verify", image, subject="member-1"), probes)
        scores = [reply.json()["score"] for reply in replies]
    assert scores == [site.gallery.verify("member-1", image).score for image in probes]


def test_an_unusable_image_is_no_decision(site):
    for image in (BLANK, b"", b"text"):
        reply = site.terminal.upload("verify", image, subject="member-1")
        assert (reply.status_code, set(reply.json())) == (422, {"error", "message"})


def test_the_preview_shows_quality_or_what_to_correct(site, hand):
    events = len(list(site.gallery.log()))
    twelve_bits = encoded(images.load(hand(1)).pixels.astype(np.uint16) * 16, "TIFF")
    good, bad = (site.terminal.upload("preview", image).json() for image in (twelve_bits, BLANK))
    assert good["usable"]
    assert good["quality"] == site.gallery.method().extract(images.load(twelve_bits)).quality
    picture = images.load(base64.b64decode(good["picture"].partition(",")[2]))
    assert picture.grey().mean() == pytest.approx(images.load(twelve_bits).grey().mean(), abs=0.01)
    assert not bad["usable"]
    assert bad["message"]
    assert len(list(site.gallery.log())) == events


def test_the_preview_for_enrolment_refuses_what_enrolment_would(start):
    site, pair = start(), [synthetic.capture("hand", person).pixels for person in (2, 3)]
    both = encoded(np.hstack([pixels[: min(map(len, pair))] for pixels in pair]))
    assert site.operator.upload("preview", both, trait="hand").json()["usable"]
    previewed = site.operator.upload("preview", both, trait="hand", enrolling=True).json()
    enrolled = site.operator.upload("enroll", both, trait="hand", subject="new").json()
    assert previewed["error"] == enrolled["error"] == "several_hands"

    class Unfussy:
        def extract(self, sample):
            return 0

        def compare(self, reference, probe):
            return 0

    method, sample = registry.get_method("vein-crop", Unfussy()), images.load(BLANK)
    assert [preview.examine(method, sample, enrolling).usable for enrolling in (False, True)] == [True, False]


def test_metrics_count_without_naming_anyone(site, hand):
    site.terminal.upload("verify", hand(1, 1), subject="member-1")
    site.operator.get("/v1/subjects/member-1")
    site.operator.get("/member-1")
    text = site.operator.get("/metrics").text
    assert 'thenar_decisions_total{action="verify",door="",outcome="accepted"} 1.0' in text
    assert 'thenar_requests_total{door="",route="/v1/subjects/{name}",status="200"} 1.0' in text
    assert "member-1" not in text


def test_a_damaged_record_is_told_to_operators_and_not_to_terminals(site, hand):
    with site.gallery._store.writing() as transaction:
        transaction.connection.exec_driver_sql("UPDATE templates SET digest = ''")
    damaged, unknown = (
        site.terminal.upload("verify", hand(1, 1), subject=name) for name in ("member-1", "x")
    )
    assert (damaged.status_code, damaged.json() | {"subject": "x"}) == (200, unknown.json())
    told = site.operator.upload("verify", hand(1, 1), subject="member-1")
    assert (told.status_code, told.json()["error"]) == (503, "damaged")
    assert 'outcome="damaged"} 2' in site.operator.get("/metrics").text
