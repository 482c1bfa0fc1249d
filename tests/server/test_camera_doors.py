import contextlib
import io
import re
import socket

import numpy as np
import pytest
from PIL import Image

from thenar.access.cameras import Trouble
from thenar.door.outputs import Output
from thenar.door.remote import Remote
from thenar.door.running import Doorkeeper
from thenar.errors import ThenarError
from thenar.synthetic.camera import films


class Told(Output, list):
    def act(self, answer):
        self.append(answer)
        return False


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def test_a_door_asks_a_server_which_then_takes_no_photo_from_its_key(start):
    site, told = start(refuse_replays=True), Told()
    times = np.arange(10) / 10
    photo, frames = next(films.film(0, 1, "rigid", times)), list(films.film(0, 0, "spread", times))
    site.gallery.enroll("ann", photo, trait="hand")
    with contextlib.closing(Remote(site.url, site.keys["terminal"])) as remote:
        for _ in range(2):
            Doorkeeper(remote, [told]).run(zip(times, frames, strict=True))
    assert [(answer.subject, answer.reason) for answer in told] == [("ann", None), (None, "replay")]
    assert site.terminal.upload("identify", png(frames[-1])).json()["reason"] == "not_live"
    assert site.terminal.upload("visit", *4 * [png(frames[-1])]).json()["reason"] == "not_live"
    assert site.terminal.upload("visit", *3 * [png(photo)]).status_code == 400
    metrics = site.admin.get("/metrics").text
    assert 'outcome="not_live"} 2.0' in metrics
    assert 'thenar_camera_last_seen_seconds{camera="terminal (' in metrics


def test_a_door_can_log_a_failure_only_for_its_own_accept_and_only_once(site, hand):
    asked = [(site.terminal, 1, "own"), (site.terminal, 7, "refused"), (site.admin, 1, "other")]
    for client, person, key in asked:
        client.post("/v1/identify", files={"image": hand(person, 1)}, headers={"Idempotency-Key": key})
    trouble = Trouble(["relay"], dict.fromkeys(["own", "refused", "other", "unknown"], "relay"))
    with contextlib.closing(Remote(site.url, site.keys["terminal"])) as remote:
        assert [remote.report(trouble) for _ in range(2)] == ["vein-crop"] * 2
    failures = [(each.subject, each.detail) for each in site.gallery.log() if each.action == "open-door"]
    assert failures == [("member-1", "relay")]
    assert re.search(r"thenar_camera_faults\{.*\} 1.0", site.admin.get("/metrics").text)
    assert site.terminal.post("/v1/heartbeat", json={"faults": ["<b>"]}).status_code == 400


def test_a_server_that_is_away_is_waited_for_but_a_wrong_key_is_not(site):
    frames, told = [(time, np.zeros((64, 64), np.uint8)) for time in range(5)], Told()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with contextlib.closing(Remote(f"http://127.0.0.1:{deaf.getsockname()[1]}", "key")) as remote:
            door = Doorkeeper(remote, [told])
            door.run(frames)
    assert (door.failure.code, told) == ("unavailable", [])
    with (
        contextlib.closing(Remote(site.url, "wrong")) as remote,
        pytest.raises(ThenarError, match="key is wrong"),
    ):
        Doorkeeper(remote, []).run(frames)


def test_a_screen_hears_its_decision_with_every_frame_but_it_is_made_once(site, hand, eventually, no_outage):
    def decision(screen="a"):
        return site.terminal.upload("watch", hand(1, 1), screen=screen).json()["decision"]

    eventually(decision)
    assert [decision()["subject"] for _ in range(5)] == ["member-1"] * 5
    assert [event.outcome for event in site.gallery.log() if event.action == "identify"] == ["accepted"]
    statuses = [site.terminal.upload("watch", hand(1, 1), screen=name).status_code for name in "bcde"]
    assert statuses == [200, 200, 200, 429]
