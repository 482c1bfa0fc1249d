import io
import json
import zipfile

from thenar.server.webhook import Webhook


def test_a_terminal_gets_its_doors_rules_and_the_card_number(club, hand, relay):
    site = club(webhook=Webhook(relay.url, "a secret of the door", timeout=60))
    site.admin.post("/v1/doors", json={"name": "pool", "groups": ["pool"]}).raise_for_status()
    pool = site.client(site.admin.post("/v1/keys", json={"role": "terminal", "door": "pool"}).json()["key"])
    barred = pool.upload("identify", hand(1, 1)).json()
    assert (barred["reason"], barred.keys() & {"card", "detail"}, relay.calls) == ("not_allowed", set(), [])
    roster = {"file": ("roster.csv", b"subject,groups,card\nmember-1,pool,007")}
    assert site.operator.post("/v1/roster", files=roster).json()["updated"] == ["member-1"]
    assert pool.upload("identify", hand(1, 2)).json()["card"] == "007"
    assert json.loads(relay.calls[0][1])["door"] == "pool"
    relay.status = 500
    pool.upload("identify", hand(1, 3))
    counts = site.operator.get("/v1/log/counts", params={"door": "pool", "search": "ber"}).json()["counts"]
    assert counts == {"accepted": 2, "not_allowed": 1, "failed": 1}
    monitor = site.client(site.gallery.keys.create("monitor")[1])
    assert 'door="pool",outcome="not_allowed"} 1.0' in monitor.get("/metrics").text
    assert site.admin.delete("/v1/doors/pool").status_code == 204
    assert pool.get("/v1/me").status_code == 401


def test_a_camera_whose_key_is_revoked_is_no_longer_watched(site):
    site.gallery.doors.add("pool")
    alone, at_a_door = (site.gallery.keys.create("terminal", door=door) for door in (None, "pool"))
    for _, secret in (alone, at_a_door):
        site.client(secret).post("/v1/heartbeat", json={}).raise_for_status()

    def watched():
        return site.operator.get("/metrics").text.count("thenar_camera_last_seen_seconds{")

    assert watched() == 2
    site.gallery.keys.revoke(alone[0].id)
    assert watched() == 1
    site.gallery.doors.remove("pool")
    assert (watched(), site.gallery.cameras.list()) == (0, [])


def test_a_record_is_corrected_and_exported(site):
    assert site.operator.put("/v1/names/member-1", json={"name": "a/b"}).status_code == 204
    for change in ({"valid_until": "2099-01-01"}, {"suspended": True}):
        assert site.operator.patch("/v1/subjects/a%2Fb", json=change).status_code == 204
    with zipfile.ZipFile(io.BytesIO(site.admin.get("/v1/exports/a%2Fb").content)) as file:
        facts = json.loads(file.read("subject.json"))
    assert (facts["valid_until"], facts["suspended"]) == ("2099-01-01", True)
    (sample,) = site.operator.get("/v1/samples/a%2Fb").json()["samples"]
    assert site.operator.delete("/v1/samples/a%2Fb", params={"id": sample["id"]}).status_code == 204
    assert site.operator.get("/v1/subjects/a%2Fb").json()["samples"] == 0


def test_only_those_who_were_named_are_erased(site):
    site.gallery.import_roster(b"subject,valid until\nAnn,2001-01-01")
    shown = site.operator.get("/v1/expired").json()
    site.gallery.import_roster(b"subject,valid until\nBo,2001-01-01")
    assert site.operator.delete("/v1/expired", params={"token": shown["token"]}).status_code == 409
    assert (shown["expired"], site.gallery.count()) == (["Ann"], 3)
