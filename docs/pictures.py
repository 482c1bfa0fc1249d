"""Draws the manual's pictures into docs/images, from generated people. The console's need Chromium.

python docs/pictures.py [console] [demo] [paper]
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
from PIL import Image, ImageOps
from playwright.sync_api import Page, expect, sync_playwright

import thenar
from thenar import synthetic
from thenar.synthetic.camera import films

DOCS = Path(__file__).resolve().parent
THENAR = [sys.executable, "-m", "thenar"]
JPEG_QUALITY = 78
WINDOW = {"width": 1120, "height": 820}
PATIENCE_SECONDS = 120
FILM_RATE = 10  # frames a second
RIPPLE_PIXELS = 12
NEAR_MISS_SCORES = (2.4, 4)
PANEL = 180  # pixels: the height of each hand beside the curves


def save(picture: Image.Image | bytes, name: str) -> None:
    image = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
    image.convert("RGB").save(DOCS / "images" / f"{name}.jpg", quality=JPEG_QUALITY, optimize=True)


def examples(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def demo() -> None:
    subprocess.run([*THENAR, "demo", "--out", "demo.png"], check=True)
    save(ImageOps.contain(Image.open("demo.png"), (900, 1400)), "demo")


def paper() -> None:
    """Follows paper.md, so that the picture is what its reader gets."""
    people, matcher = examples("paper.md", "python")
    exec(people, {})
    Path("creases.py").write_text(matcher)
    for command in examples("paper.md", "sh"):
        subprocess.run([*THENAR, *shlex.split(command.replace("\\\n", " "))[1:]], check=True)

    page = pypdfium2.PdfDocument("paper/all-pairs.det.pdf")[0]
    curves = page.render(scale=3 * PANEL / page.get_height()).to_pil()
    hand_width = PANEL * 4 // 3
    sheet = Image.new("RGB", (hand_width + PANEL + curves.width, curves.height), "white")
    for row in range(3):
        hand = Path(f"people/person-{row}/0.png")
        palm = min(Path("palms/crops").glob(f"*-person-{row}/*.png"))
        for file, left, width in ((hand, 0, hand_width), (palm, hand_width, PANEL)):
            sheet.paste(ImageOps.fit(Image.open(file), (width - 10, PANEL - 10)), (left, row * PANEL + 5))
    sheet.paste(curves, (hand_width + PANEL, 0))
    save(sheet, "paper")


def console() -> None:
    """The club of first-door.md: an enrolment, a visit, and a member who keeps failing."""
    with thenar.Gallery("club.db") as gallery:
        gallery.import_roster(examples("first-door.md", "csv")[0].encode())
        gallery.doors.add("front", trait="hand")
        desk_key = gallery.keys.create("admin", "desk")[1]
        door_key = gallery.keys.create("terminal", door="front")[1]
        _fail_at_the_door(gallery, "member-18", person=2)

    with _service() as address, _browser(_film(person=1)) as page:
        _sign_in(page, f"{address}/#enrol/member-17", desk_key)
        hand = {"name": "hand.png", "mimeType": "image/png", "buffer": _held_up(1, 0).png()}
        page.locator("input[type=file]").set_input_files(hand)
        expect(page.locator(".advice")).to_have_text("Good image.")
        page.get_by_label("They consent").check()
        save(page.screenshot(), "enrol")
        page.get_by_role("button", name="Enrol").click()
        page.get_by_role("dialog").get_by_role("button", name="Add").click()
        expect(page.locator(".result")).to_contain_text("1 image kept")

        page.goto(f"{address}/#member/member-18")
        expect(page.locator(".samples li")).to_be_visible()
        expect(page.locator(".record tbody")).to_contain_text("Probably them")
        save(page.screenshot(), "member")

        page.get_by_role("button", name="Sign out").click()
        _sign_in(page, f"{address}/#door", door_key)
        page.get_by_role("button", name="Start door mode").click()
        page.wait_for_function("() => document.querySelector('.verdict').textContent.includes('Welcome')")
        save(page.screenshot(), "door")


def _held_up(person: int, shot: int) -> synthetic.Capture:
    return synthetic.capture("hand", person, shot, view="webcam")


def _fail_at_the_door(gallery: thenar.Gallery, name: str, person: int) -> None:
    """Each try is bent until it just fails."""
    reference = _held_up(person, 0).pixels
    gallery.enroll(name, reference, trait="hand", consent="given at the desk", actor="desk")
    for shot in (1, 2):
        flat = _held_up(person, shot).pixels
        rows, columns = np.indices(flat.shape[:2], np.float32)
        for depth in range(2, 40):
            across, down = (depth / 4 * np.sin(line / RIPPLE_PIXELS) for line in (rows, columns))
            bent = cv2.remap(flat, columns + across, rows + down, cv2.INTER_LINEAR)
            score = thenar.compare(reference, bent, trait="hand").score
            if NEAR_MISS_SCORES[0] < score < NEAR_MISS_SCORES[1]:
                gallery.identify(bent, door="front", terminal="front")
                break


def _film(person: int) -> Path:
    """In the format that Chromium takes for a camera."""
    frames = films.film(person, 0, "spread", np.arange(2 * FILM_RATE) / FILM_RATE)
    planes = (b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes() for frame in frames)
    file = Path("film.y4m").resolve()
    file.write_bytes(f"YUV4MPEG2 W640 H480 F{FILM_RATE}:1 Ip A1:1 C420jpeg\n".encode() + b"".join(planes))
    return file


@contextlib.contextmanager
def _service() -> Iterator[str]:
    command = [*THENAR, "serve", "--gallery", "club.db", "--port", "0", "--deadline", str(PATIENCE_SECONDS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stdout if line.startswith("Serving on")).split()[-1]
        finally:
            server.terminate()


@contextlib.contextmanager
def _browser(film: Path) -> Iterator[Page]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("Install Chromium.")
    flags = ["--disable-gpu", "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-video-capture={film}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport=WINDOW, locale="en-GB")
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        expect.set_options(timeout=1000 * PATIENCE_SECONDS)
        yield page


def _sign_in(page: Page, address: str, key: str) -> None:
    page.goto(address)
    page.get_by_label("Key", exact=True).fill(key)
    page.get_by_role("button", name="Sign in").click()


if __name__ == "__main__":
    drawings = {draw.__name__: draw for draw in (console, demo, paper)}
    for draw in [drawings[name] for name in sys.argv[1:] or drawings]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["THENAR_KEY_FILE"] = str(Path(folder, "club.key"))
            draw()
