import hmac
import json

import pytest

from thenar.errors import UsageError
from thenar.server.webhook import Webhook

SECRET = "a secret of the door"


def test_only_a_first_accept_calls_the_door_and_it_is_signed(club, hand, relay):
    site = club(webhook=Webhook(relay.url, SECRET, timeout=60))
    once = {"Idempotency-Key": "visit-1"}
    assert site.terminal.upload("identify", hand(2)).json()["door"] is None
    assert site.terminal.upload("identify", hand(1, 1), headers=once).json()["door"] == "opened"
    assert site.terminal.upload("identify", hand(1, 1), headers=once).json()["door"] is None
    ((headers, body),) = relay.calls
    assert headers["Thenar-Signature"] == f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}"
    facts = json.loads(body)
    assert set(facts) == {"id", "time", "action", "subject", "key_id", "key_name"}
    assert (facts["subject"], facts["key_name"]) == ("member-1", "terminal")
    assert facts["time"] == int(next(site.gallery.log()).time.timestamp())


@pytest.mark.parametrize("status", [307, 500])
def test_a_refusing_door_is_reported_and_called_once(club, hand, relay, status, caplog):
    relay.status = status
    site = club(webhook=Webhook(relay.url.replace("//", "//door:hunter2@"), SECRET, timeout=60))
    told = site.terminal.upload("verify", hand(1, 1), subject="member-1").json()
    assert (told["accepted"], told["door"], len(relay.calls)) == (True, "failed", 1)
    assert f"status {status}" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_repeat_remembers_that_the_door_failed(club, hand, relay):
    relay.status = 500
    site = club(webhook=Webhook(relay.url, SECRET, timeout=60))
    told = [
        site.terminal.upload("identify", hand(1, 1), headers={"Idempotency-Key": "k"}).json()
        for _ in range(2)
    ]
    assert [(each["replayed"], each["door"]) for each in told] == [(False, "failed"), (True, "failed")]
    assert [(each.action, each.outcome) for each in site.gallery.log(limit=2)] == [
        ("open-door", "failed"),
        ("identify", "accepted"),
    ]


def test_a_decision_past_its_deadline_opens_no_door(club, start, hand, relay):
    site = club(webhook=Webhook(relay.url, SECRET, timeout=60), decision_seconds=0.5)
    with start().gallery._store.writing():
        assert site.terminal.upload("verify", hand(1, 1), subject="member-1").status_code == 503
    assert (relay.calls, next(site.gallery.log(subject="member-1")).action) == ([], "enroll")


def test_a_silent_door_is_given_up(club, hand, relay):
    relay.answering.clear()
    site = club(webhook=Webhook(relay.url, SECRET, timeout=0.1))
    assert site.terminal.upload("verify", hand(1, 1), subject="member-1").json()["door"] == "failed"


def test_a_webhook_needs_an_address_and_a_secret(relay):
    for url, secret in [("open", SECRET), ("http://", SECRET), ("http://:x", SECRET), (relay.url, "short")]:
        with pytest.raises(UsageError, match="webhook"):
            Webhook(url, secret)
