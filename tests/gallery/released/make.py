"""Store this release's gallery and backup of generated people. Run it once, when releasing.

Every later release must open them, so the folder of a published release is never made again.
"""

import json
import tomllib
from datetime import date
from pathlib import Path

import numpy as np

from thenar import Gallery, synthetic


def shot(person, number=0):
    return synthetic.capture("vein-crop", person, number, dpi=35)


here = Path(__file__).resolve().parent
folder = here / tomllib.loads((here.parents[2] / "pyproject.toml").read_text())["project"]["version"]
folder.mkdir()
with Gallery(folder / "club.db", key_file=folder / "club.keys") as gallery:
    gallery.enroll("member-0", shot(0).png(), trait="vein-crop", actor="desk")
    deep, coloured = shot(1).pixels.astype(np.uint16) * 251, shot(1, 1).pixels[..., None] * (1, 0.9, 0.8)
    gallery.enroll(
        "mëmber-1", [deep, coloured.astype(np.uint8)], valid_until=date(2999, 12, 31), actor="desk"
    )
    gallery.keys.create("terminal", actor="desk")
    gallery.verify("member-2", shot(2).png(), terminal="door")
    gallery.identify(shot(2).png(), terminal="door")
    gallery.backup(folder / "club.backup", "generated people")
(folder / "member-0.png").write_bytes(shot(0, 1).png())
# The key's line names the gallery's place, which is nobody's business.
keys = gallery.key_file.read_text().replace(json.dumps(gallery.location), '"club.db"')
gallery.key_file.write_text(keys)
