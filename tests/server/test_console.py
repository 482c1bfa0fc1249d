import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from thenar import images
from thenar.members import self_check
from thenar.server.webhook import Webhook

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """`film(*frames)` sets what the camera shows from its next start on: each for a second, in a loop."""
    file = tmp_path_factory.mktemp("camera") / "film.y4m"

    def film(*frames):
        height, width = (side // 2 * 2 for side in frames[0].shape[:2])
        colour = [np.asarray(Image.fromarray(frame).convert("RGB"))[:height, :width] for frame in frames]
        planes = [5 * (b"FRAME\n" + cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).tobytes()) for rgb in colour]
        file.write_bytes(f"YUV4MPEG2 W{width} H{height} F5:1 Ip A1:1 C420jpeg\n".encode() + b"".join(planes))

    film.file = file
    film(np.zeros((64, 64), np.uint8))
    return film


@pytest.fixture(scope="module")
def browser(film):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [*FLAGS, f"--use-file-for-fake-video-capture={film.file}"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def sign_in(browser):
    """Open the console at tablet width. A script error, a blocked file or a call elsewhere is a fault."""
    faults = []
    with browser.new_context(viewport={"width": 768, "height": 1024}) as context:
        context.set_default_timeout(PATIENCE_MS)

        def sign_in(site, key, section=""):
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on(
                "console",
                lambda said: "status of 4" in said.text or said.type != "error" or faults.append(said.text),
            )
            page.on(
                "request", lambda sent: sent.url.startswith((site.url, "data:")) or faults.append(sent.url)
            )
            page.goto(f"{site.url}/#{section}")
            expect(page.get_by_label("Key", exact=True)).to_be_focused()
            page.keyboard.type(key)
            page.keyboard.press("Enter")
            return page

        yield sign_in
    assert faults == []


def pixels(png):
    return images.load(png).pixels


def as_file(png):
    return {"name": "hand.png", "mimeType": "image/png", "buffer": png}


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {target}.")


def press(page, target):
    tab_to(page, target)
    page.keyboard.press("Enter")


def test_sign_in_shows_what_the_key_may_do_until_it_is_revoked(site, sign_in):
    expect(sign_in(site, "wrong").get_by_role("alert")).to_have_text("The key is wrong, or was revoked.")
    key, secret = site.gallery.keys.create("terminal")
    page = sign_in(site, secret, "members")
    expect(page.get_by_role("link")).to_have_text(["Verify", "Door"])
    site.gallery.keys.revoke(key.id)
    page.get_by_role("link", name="Door").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_enrol_verify_search_and_remove_by_keyboard(site, sign_in, hand):
    name = '<img src=x onerror="alert(1)"> a/b'
    page = sign_in(site, site.keys["operator"])

    def choose(png):
        with page.expect_file_chooser() as chooser:
            press(page, page.get_by_role("button", name="Choose files"))
        chooser.value.set_files(as_file(png))

    def submit(text):
        tab_to(page, page.get_by_label("Name"))
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    choose(b"not an image")
    expect(page.locator(".advice")).to_contain_text("not a PNG")
    press(page, page.get_by_role("button", name="Discard image 1"))
    choose(hand(2))
    expect(page.locator(".advice")).to_have_text("Good image.")
    submit(name)
    expect(page.locator(".result")).to_contain_text(f"1 image kept for {name}.")

    press(page, page.get_by_role("link", name="Verify"))
    expect(page.get_by_role("heading", name="Verify")).to_be_visible()
    choose(hand(2, 1))
    submit("")
    expect(page.locator(".result")).to_contain_text(f"Accepted{name}")
    choose(hand(2, 1))
    submit("member-1")
    expect(page.locator(".result")).to_contain_text("Not recognised")

    press(page, page.get_by_role("link", name="Members"))
    expect(page.locator("td.name")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 768
    tab_to(page, page.get_by_label("Search"))
    page.keyboard.type("ONERROR")
    expect(page.locator("td.name")).to_have_text([name])
    press(page, page.get_by_role("button", name=f"Remove {name}"))
    press(page, page.get_by_role("dialog").get_by_role("button", name="Remove"))
    expect(page.get_by_text("No members found.")).to_be_visible()
    assert [subject.name for subject in site.gallery.subjects()] == ["member-1"]

    press(page, page.get_by_role("link", name="Log"))
    expect(page.locator("tbody tr").first).to_contain_text("remove")
    with page.expect_download() as download:
        press(page, page.get_by_role("button", name="Export CSV"))
    assert download.value.path().read_bytes() == site.operator.get("/v1/log.csv").content


def test_a_member_is_unlocked_and_given_an_end(site, sign_in, hand):
    for _ in range(5):
        site.terminal.upload("verify", hand(2), subject="member-1")
    page = sign_in(site, site.keys["operator"], "members")
    page.get_by_role("button", name="Unlock").click()
    expect(page.locator(".tag")).to_have_text("Active")
    page.get_by_label("Last valid day").fill("2020-01-01")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".tag")).to_have_text("Expired")
    page.get_by_role("button", name="Erase expired").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_text("No members found.")).to_be_visible()


def test_an_admin_makes_and_revokes_a_key(start, sign_in):
    site = start()
    page = sign_in(site, site.keys["admin"], "keys")
    page.get_by_label("Name").fill("gate")
    page.get_by_role("button", name="Create key").click()
    gate = site.client(page.locator(".result code").inner_text())
    assert gate.get("/v1/me").json()["role"] == "terminal"
    page.get_by_role("button", name="Revoke gate").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked", exact=True)).to_be_visible()
    assert gate.get("/v1/me").status_code == 401


@pytest.mark.parametrize("camera_mirrors", [False, True])
def test_the_preview_is_a_mirror_and_the_enrolled_image_is_not(start, sign_in, film, hand, camera_mirrors):
    true = pixels(hand(1))
    film(true[:, ::-1] if camera_mirrors else true)
    site = start()
    page = sign_in(site, site.keys["operator"])
    page.get_by_label("Kind of image").select_option("vein-crop")
    page.get_by_role("button", name="Use camera").click()
    page.get_by_label("This camera mirrors").set_checked(camera_mirrors)
    expect(page.locator(".advice")).to_have_text("Good image.")
    expect(page.locator("video")).to_have_css(
        "transform", "none" if camera_mirrors else "matrix(-1, 0, 0, 1, 0, 0)"
    )
    page.get_by_role("button", name="Capture").click()
    page.get_by_label("Name").fill("member-1")
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator(".result")).to_contain_text("1 image kept")
    assert site.gallery.verify("member-1", hand(1, 1)).accepted
    assert not site.gallery.verify("member-1", pixels(hand(1, 1))[:, ::-1]).accepted


def test_the_outline_of_a_whole_hand_is_drawn(start, sign_in, hand):
    site = start()
    page = sign_in(site, site.keys["operator"])
    page.locator("input[type=file]").set_input_files(as_file(hand(1, trait="hand")))
    expect(page.locator(".advice")).to_have_text("Good image.")
    width, _ = Image.open(io.BytesIO(hand(1, trait="hand"))).size
    assert width / 3 < page.locator(".outline").evaluate("node => node.getBBox().width") <= width


def decisions(site):
    return [
        event.outcome
        for event in site.gallery.log()
        if event.action == "identify" and event.outcome != "unusable"
    ][::-1]


def test_staff_see_that_the_gallery_has_raised_its_thresholds(site, sign_in):
    with site.gallery._store.writing() as transaction:
        self_check.write(transaction, "vein-crop", self_check.SelfCheck(1.5), 1)
    page = sign_in(site, site.keys["operator"], "log")
    expect(page.locator(".banner")).to_contain_text("1.5 times the usual score")
    expect(page.locator("tbody tr").first).to_contain_text("raise-thresholds")


def test_the_door_decides_once_for_a_hand_that_lingers(club, sign_in, film, hand, relay):
    film(pixels(hand(1, 1)))
    site = club(webhook=Webhook(relay.url, "a secret of the door", timeout=60))
    page = sign_in(site, site.keys["terminal"], "door")
    page.get_by_role("button", name="Start door mode").click()
    expect(page.locator(".verdict")).to_have_text("Welcomemember-1")
    expect(page.locator(".verdict")).to_have_text("Take your hand away")
    page.reload()
    expect(page.locator(".verdict")).to_have_text("Take your hand away")
    for _ in range(2):
        page.wait_for_event("response")
    assert (decisions(site), len(relay.calls)) == (["accepted"], 1)
    page.get_by_role("button", name="Leave").click()
    expect(page.locator(".door")).to_be_hidden()


def test_the_door_ignores_an_empty_view_and_serves_a_queue(site, sign_in, film, hand):
    empty = np.zeros_like(pixels(hand(1)))
    film(*2 * [empty], *4 * [pixels(hand(2))], *5 * [pixels(hand(1, 1))])
    page = sign_in(site, site.keys["terminal"], "door")
    page.get_by_role("button", name="Start door mode").click()
    for words in ("Show your hand", "Not recognised", "Welcome"):
        expect(page.locator(".verdict")).to_contain_text(words)
    assert decisions(site)[-2:] == ["no_match", "accepted"]
