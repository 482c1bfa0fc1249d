import io
import re
from datetime import UTC, date, datetime, timedelta

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from thenar import images
from thenar.access.limits import Limits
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
_EXPECTED = re.compile("status of 4|net::ERR_FAILED")
"""Refusals, and the connections that a test cuts."""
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
def browser(chromium, film):
    with sync_playwright() as playwright:
        flags = [*FLAGS, f"--use-file-for-fake-video-capture={film.file}"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def sign_in(browser):
    """Open the console on a tablet in a far time zone. A script error or a call elsewhere is a fault."""
    faults = []
    with browser.new_context(
        viewport={"width": 768, "height": 1024}, timezone_id="Pacific/Pago_Pago", locale="en-US"
    ) as context:
        context.set_default_timeout(PATIENCE_MS)

        def sign_in(site, key, section=""):
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on(
                "console",
                lambda said: _EXPECTED.search(said.text) or said.type != "error" or faults.append(said.text),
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


def go(page, name, by_keyboard=False):
    """Follow a link of the menu, and wait for its page.

    Until then a locator finds the page that is being left, and two matches there fail without a retry.
    """
    link = page.get_by_role("navigation").get_by_role("link", name=name)
    if by_keyboard:
        press(page, link)
    else:
        link.click()
    expect(link).to_have_attribute("aria-current", "page")


def create_key(page, name):
    """Waits for the list before and after. A late one would replace the rows, and what is written in them."""
    expect(page.get_by_role("button", name="Revoke admin")).to_be_visible()
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Create key").click()
    expect(page.get_by_role("button", name=f"Revoke {name}")).to_be_visible()
    return page.locator(".result code").inner_text()


def start_door(page):
    """A verdict is on show only briefly, so the screen notes each one in its `data-said`."""
    screen = page.locator(".verdict")
    screen.evaluate(
        """node => new MutationObserver(() => {
            node.dataset.said = `${node.dataset.said ?? ""}|${node.textContent}`;
        }).observe(node, { childList: true })"""
    )
    page.get_by_role("button", name="Start door mode").click()
    return screen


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

    def pick(png):
        with page.expect_file_chooser() as chooser:
            press(page, page.get_by_role("button", name="Choose files"))
        chooser.value.set_files(as_file(png))

    def submit(text):
        tab_to(page, page.get_by_label("Name"))
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    pick(b"not an image")
    expect(page.locator(".advice")).to_contain_text("not a PNG")
    press(page, page.get_by_role("button", name="Discard image 1"))
    pick(hand(2))
    expect(page.locator(".advice")).to_have_text("Good image.")
    submit(name)
    expect(page.locator(".result")).to_contain_text(f"1 image kept for {name}.")

    go(page, "Verify", by_keyboard=True)
    pick(hand(2, 1))
    submit("")
    expect(page.locator(".result")).to_contain_text(f"Accepted{name}")
    pick(hand(2, 2))
    submit("member-1")
    expect(page.locator(".result")).to_contain_text("Not recognised")

    go(page, "Members", by_keyboard=True)
    expect(page.locator("td.name")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 768
    tab_to(page, page.get_by_label("Search"))
    page.keyboard.insert_text("ONERROR")  # At once: each letter's reply would take the focus off its row.
    expect(page.locator("td.name")).to_have_text([name])
    press(page, page.get_by_role("button", name=f"Remove {name}"))
    press(page, page.get_by_role("dialog").get_by_role("button", name="Remove"))
    expect(page.get_by_text("No members found.")).to_be_visible()
    assert [subject.name for subject in site.gallery.subjects()] == ["member-1"]

    go(page, "Log", by_keyboard=True)
    expect(page.locator("tbody tr").first).to_contain_text("remove")
    with page.expect_download() as download:
        press(page, page.get_by_role("button", name="Export CSV"))
    assert download.value.path().read_bytes() == site.operator.get("/v1/log.csv").content


def test_a_member_is_unlocked_and_given_an_end(club, sign_in, hand):
    site = club(limits=Limits(lock_seconds=3600))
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
    gate = site.client(create_key(page, "gate"))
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
    expect(page.get_by_role("button", name="Discard image 1")).to_be_visible()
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


def choose(page, *pngs):
    page.locator("input[type=file]").set_input_files([as_file(png) for png in pngs])


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def test_only_the_hand_on_show_is_checked(site, sign_in, hand):
    page = sign_in(site, site.keys["operator"], "verify")
    name, result = page.get_by_label("Name"), page.locator(".result")
    choose(page, hand(1, 1))
    choose(page, hand(2))
    name.fill("member-1")
    name.press("Enter")
    expect(result).to_contain_text("Not recognised")
    expect(name).to_have_value("")
    choose(page, b"not an image")
    expect(result).to_be_empty()
    name.press("Enter")
    expect(result).to_contain_text("not a PNG")
    choose(page, hand(1, 2))
    name.fill("member-l")
    name.press("Enter")
    expect(result).to_contain_text("Nobody is enrolled as 'member-l'")
    name.fill("")
    expect(result).to_be_empty()
    name.press("Enter")
    expect(result).to_contain_text("Acceptedmember-1")


def test_no_slip_at_enrolment_merges_two_people(site, sign_in, hand):
    site.gallery.set_valid_until("member-1", date(2099, 1, 1))
    page = sign_in(site, site.keys["operator"])
    result = page.locator(".result")

    def enrol(name, *pngs):
        for png in pngs:
            choose(page, png)
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Enrol").click()

    enrol("member-1", hand(2))
    expect(result).to_contain_text("There is already someone called 'member-1'")
    enrol("twin", hand(1, 1))
    expect(result).to_contain_text("already enrolled as 'member-1'. Look that member up")
    enrol("Bo", hand(2), hand(3))
    expect(result).to_contain_text("1 image kept for Bo")
    assert site.gallery.verify("Bo", hand(3, 1))

    choose(page, hand(4))
    page.get_by_label("Already a member").check()
    page.get_by_label("Pick the member").select_option("member-1")
    page.get_by_label("A further hand").check()
    page.get_by_role("button", name="Enrol").click()
    confirm(page, "Add")
    expect(result).to_contain_text("1 image kept for member-1")
    member = site.gallery.subject("member-1")
    assert (member.samples, member.valid_until, site.gallery.count()) == (2, date(2099, 1, 1), 2)


def test_a_member_who_no_longer_matches_is_shown_the_way_to_enrol_afresh(site, sign_in, hand):
    page = sign_in(site, site.keys["operator"], "enrol/member-1")
    choose(page, hand(4))
    page.get_by_role("button", name="Enrol").click()
    confirm(page, "Add")
    expect(page.locator(".result")).to_contain_text('tick "Replace their images"')
    page.get_by_label("Replace their images").check()
    page.get_by_role("button", name="Enrol").click()
    confirm(page, "Replace")
    expect(page.locator(".result")).to_contain_text("Replaced 1 earlier image.")
    assert site.gallery.verify("member-1", hand(4, 1))
    assert not site.gallery.verify("member-1", hand(1, 1))


def test_an_import_adds_an_erased_name_only_when_told_to(site, sign_in):
    site.gallery.remove("member-1")
    page = sign_in(site, site.keys["operator"], "roster")
    roster = {"name": "r.csv", "mimeType": "text/csv", "buffer": b"subject\nmember-1"}
    page.get_by_label("Spreadsheet").set_input_files(roster)
    expect(page.locator("tbody")).to_have_text("member-1Erased earlier")
    expect(page.get_by_role("button", name="Make these changes")).to_be_hidden()
    page.get_by_label("Add erased names again").check()
    page.get_by_role("button", name="Make these changes").click()
    expect(page.locator(".result")).to_contain_text("Imported1 new member")
    assert site.gallery.count("member-1") == 1


def test_a_malformed_address_still_shows_a_page(site, sign_in):
    page = sign_in(site, site.keys["operator"])
    for address, title in [
        ("member/%E0%A", "Members"),
        ("enrol/%", "Enrol"),
        ("member", "Members"),
        ("%", "Enrol"),
    ]:
        page.goto(f"{site.url}/#{address}")
        expect(page.locator("#page h1")).to_contain_text(title)


def test_a_door_s_buttons_are_in_view_on_any_laptop(site, sign_in):
    site.gallery.doors.add("pool", groups=["swimmers"], hours=["Mon-Fri 06:00-22:00"], trait="vein")
    page = sign_in(site, site.keys["admin"], "site")
    expect(page.get_by_role("button", name="Remove pool")).to_be_visible()
    for width in (900, 1000, 1100, 1250, 1366):
        page.set_viewport_size({"width": width, "height": 768})
        assert page.locator(".listing").evaluate("card => card.scrollWidth <= card.clientWidth"), width


def test_a_lost_reply_or_a_short_outage_misleads_nobody(site, sign_in, hand):
    page = sign_in(site, site.keys["operator"])
    choose(page, hand(2))
    site.gallery.enroll("Bo", hand(2))  # As if the first request had arrived.
    page.route("**/v1/enroll*", lambda route: route.abort())
    page.get_by_label("Name").fill("Bo")
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator(".result")).to_contain_text("Not confirmed")
    page.unroute_all()
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator(".result")).to_contain_text("Bo is enrolled")

    page.route("**/v1/me*", lambda route: route.abort())
    page.get_by_role("link", name="Log").click()
    expect(page.get_by_role("heading", name="The service cannot be reached")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")  # One of the page's retries may be on its way.
    expect(page.get_by_role("heading", name="Log", exact=True)).to_be_visible()


def test_a_long_list_keeps_what_was_typed_and_skips_nobody(site, sign_in):
    rows = "".join(
        f"Lindqvist-Andersson {number:03},{'2001-01-01' * (number > 57)}\n" for number in range(60)
    )
    site.gallery.import_roster(f"subject,valid until\n{rows}".encode())
    page = sign_in(site, site.keys["operator"], "members")
    page.set_viewport_size({"width": 360, "height": 640})
    day = page.get_by_label("Last valid day of Lindqvist-Andersson 040")
    day.fill("0027-01-01")
    site.gallery.remove("Lindqvist-Andersson 000")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("td.name")).to_have_count(61)
    page.get_by_role("button", name="Remove Lindqvist-Andersson 001").click()
    confirm(page, "Remove")
    expect(page.locator("td.name")).to_have_count(60)
    day.press("Enter")
    expect(page.get_by_text("The year 27 cannot be meant")).to_be_in_viewport()
    day.fill("2099-01-01")
    day.press("Enter")
    expect(page.get_by_role("button", name="Save Lindqvist-Andersson 040")).to_be_hidden()
    assert site.gallery.subject("Lindqvist-Andersson 040").valid_until == date(2099, 1, 1)
    assert page.locator("td.name").first.bounding_box()["height"] < 30
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("Search").fill("059")
    page.get_by_role("button", name="Erase expired").click()
    expect(page.locator(".names")).to_have_text("Lindqvist-Andersson 058 Lindqvist-Andersson 059")


def test_an_admin_sets_up_a_site_and_finds_out_who_was_turned_away(site, sign_in, hand):
    # A zone whose day is never the browser's, and does not end within the hour.
    site.gallery.set_zone("Pacific/Tongatapu" if datetime.now(UTC).hour == 9 else "Pacific/Kiritimati")
    page = sign_in(site, site.keys["admin"], "site")
    expect(page.get_by_text("No doors yet")).to_be_visible()
    page.get_by_label("Name").fill("pool")
    page.get_by_label("Groups").fill("swimmers")
    page.get_by_role("button", name="Save door").click()
    expect(page.locator("tbody")).to_contain_text("poolswimmersAlways")
    expect(page.get_by_text("Nobody is in the group swimmers yet")).to_be_visible()

    go(page, "Keys")
    expect(page.get_by_label("Door")).to_have_value("pool")
    gate = site.client(create_key(page, "pool gate"))
    assert gate.upload("identify", hand(1, 1)).json()["reason"] == "not_allowed"
    page.get_by_role("button", name="Revoke admin").click()
    expect(page.get_by_text("This is the last admin key")).to_be_visible()

    go(page, "Import")
    roster = {"name": "r.csv", "mimeType": "text/csv", "buffer": b"subject;groups\nmember-1;swimmers\nBo;"}
    page.get_by_label("Spreadsheet").set_input_files(roster)
    expect(page.locator("tbody")).to_contain_text("Groups: none → swimmers")
    assert site.gallery.count() == 1
    page.get_by_role("button", name="Make these changes").click()
    expect(page.locator(".result")).to_contain_text("Imported1 new member, 1 changed")
    assert gate.upload("identify", hand(1, 2)).json()["accepted"]

    go(page, "Log")
    today = datetime.now(site.gallery.zone()).date()
    page.get_by_role("button", name="Yesterday").click()
    expect(page.get_by_label("From")).to_have_value(str(today - timedelta(1)))
    page.get_by_role("button", name="Today").click()
    page.get_by_role("combobox", name="Door").select_option("pool")
    page.get_by_label("Name").fill("BER")
    expect(page.locator(".counts")).to_have_text(re.compile("Events: 2.*Not allowed: 1"))
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("tbody tr").first).to_contain_text(f"{today:%b} {today.day}, {today.year}")
    page.get_by_role("link", name="member-1").first.click()
    expect(page.locator(".record tbody")).to_contain_text("In none of the door's groupsScore")


def test_a_member_is_corrected_on_their_page(site, sign_in):
    page = sign_in(site, site.keys["admin"], "member/member-1")
    expect(page.locator(".samples li")).to_contain_text("Quality")
    site.gallery.update("member-1", card="7")  # At another desk.
    page.get_by_label("Suspended").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".states")).to_have_text("Suspended")
    page.get_by_label("Name").fill("Zoë/Z")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#page h1")).to_have_text("Zoë/Z")
    expect(page.get_by_label("Card number")).to_have_value("7")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export their data").click()
    assert download.value.path().read_bytes().startswith(b"PK")
    page.get_by_role("button", name="Remove image 1").click()
    confirm(page, "Remove")
    expect(page.locator(".states")).to_contain_text("No image yet")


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
    expect(page.locator("tbody tr").first).to_contain_text("raise thresholds")


def test_the_door_decides_once_for_a_hand_that_lingers(club, sign_in, film, hand, relay, no_outage):
    film(pixels(hand(1, 1)))
    site = club(webhook=Webhook(relay.url, "a secret of the door", timeout=60))
    page = sign_in(site, site.keys["terminal"], "door")
    expect(start_door(page)).to_have_attribute("data-said", re.compile("Welcomemember-1"))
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
    in_order = re.compile("Show your hand.*Not recognised.*Welcome")
    expect(start_door(page)).to_have_attribute("data-said", in_order)
    assert set(decisions(site)) == {"no_match", "accepted"}  # The film may have begun again by now.
