"""Store this release's gallery and backup of generated people. Run it once, when releasing.

Every later release must open them, so the folder of a published release is never made again.
"""

import io
import json
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from thenar import Gallery, synthetic
from thenar.access.callers import Caller

ROSTER = """subject,groups,valid from,card,suspended
member-0,"gym, swimmers",2020-01-01,00417,no
member-5,gym,2999-01-01,,yes
"""


def shot(person, number=0):
    return synthetic.capture("vein-crop", person, number, dpi=35)


def jpeg_on_its_side(capture):
    file, tags = io.BytesIO(), Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(capture.pixels)).save(file, "JPEG", quality=95, exif=tags)
    return file.getvalue()


here = Path(__file__).resolve().parent
folder = here / tomllib.loads((here.parents[2] / "pyproject.toml").read_text())["project"]["version"]
folder.mkdir()
with Gallery(folder / "club.db", key_file=folder / "club.keys") as gallery:
    gallery.enroll("member-0", shot(0).png(), trait="vein-crop", actor="desk")
    deep, coloured = shot(1).pixels.astype(np.uint16) * 251, shot(1, 1).pixels[..., None] * (1, 0.9, 0.8)
    gallery.enroll(
        "mëmber-1", [deep, coloured.astype(np.uint8)], valid_until=date(2999, 12, 31), actor="desk"
    )
    gallery.set_zone("Asia/Kathmandu", actor="desk")
    gallery.set_log_days(36_500, actor="desk")
    gallery.doors.add(
        "pool", groups=["swimmers"], hours=["Mon-Fri 06:00-22:00"], trait="vein-crop", actor="desk"
    )
    gallery.keys.create("terminal", door="pool", actor="desk")
    gallery.cameras.report(Caller.terminal("camera"))
    gallery.import_roster(ROSTER.encode(), actor="desk")
    gallery.enroll("membr-3", [jpeg_on_its_side(shot(3)), shot(3, 2).png()], consent="form 12", actor="desk")
    gallery.rename("membr-3", "member-3", actor="desk")
    gallery.remove_sample("member-3", gallery.samples("member-3")[-1].id, actor="desk")
    gallery.enroll("member-4", shot(4).png(), actor="desk")
    gallery.remove("member-4", actor="desk")
    gallery.verify("member-0", shot(0, 2).png(), terminal="door")
    gallery.verify("member-2", shot(2).png(), terminal="door")
    gallery.identify(shot(2).png(), terminal="door")
    gallery.backup(folder / "club.backup", "generated people")
for person in (0, 3):
    (folder / f"member-{person}.png").write_bytes(shot(person, 1).png())
# The key's line names the gallery's place, which is nobody's business.
keys = gallery.key_file.read_text().replace(json.dumps(gallery.location), '"club.db"')
gallery.key_file.write_text(keys)
