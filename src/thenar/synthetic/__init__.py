"""Generated people, and varied captures of them. Nothing here derives from a real image."""

import io
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from thenar.errors import UsageError
from thenar.synthetic import crops, limbs, poses, scenes
from thenar.synthetic.camera import webcam
from thenar.synthetic.fields import MM_PER_INCH, Points, rotation, seeded

Side: TypeAlias = Literal["left", "right", "both"]
View: TypeAlias = Literal["open", "fist", "cut-off", "framed", "webcam"]
Background: TypeAlias = Literal["dark", "bright"]

DEFAULT_DPI = {"vein": 60, "vein-crop": 69.7, "hand": 75, "palm-crop": 46.5, "foot": 60, "finger": 500}
VIEWS = {"vein": ("open", "fist", "cut-off", "framed"), "hand": ("open", "webcam")}
PAGE = (215.9, 297.18)  # mm: 4250 x 5850 pixels at 500 dpi
CAMERA_FRAMES = {"open": (200, 275), "fist": (170, 190), "cut-off": (210, 190), "framed": (125, 125)}  # mm
MARGIN = 7.0  # mm


@dataclass(frozen=True, eq=False)
class Capture:
    """One generated image, and the truth about it. Points are (x, y) in its pixels."""

    pixels: NDArray[np.uint8]
    """RGB for `hand` and `foot`, otherwise grey."""
    dpi: float
    side: Side
    tips: Points = field(default_factory=lambda: np.empty((0, 2)))
    """From the thumb or big toe outwards, even beyond the frame; the right foot first. A fist has none."""
    valleys: Points = field(default_factory=lambda: np.empty((0, 2)))
    """The gaps between them, in the same order."""

    def png(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self.pixels).save(file, "PNG", dpi=(self.dpi, self.dpi), compress_level=1)
        return file.getvalue()


def capture(
    trait: str,
    person: int,
    shot: int = 0,
    *,
    side: Side = "right",
    dpi: float | None = None,
    angle: float | None = None,
    tone: float | None = None,
    background: Background = "dark",
    sleeve: bool = False,
    touching: bool = False,
    view: View = "open",
    toes: limbs.Toes | None = None,
) -> Capture:
    """One shot of one person. The same arguments give the same image.

    With the digits up, a right hand or sole has its thumb or big toe on the image's right.

    side: "both" is for feet.
    dpi: hands and feet show ridges from 250 on.
    angle: degrees clockwise; by default a few either way. The frame grows if the limb needs it.
    tone: from 0 (lightest skin) to 1 (darkest); by default the person's own.
    touching: the four fingers, or the two feet, lie against each other.
    view: for `vein`, an "open" hand, a "fist", fingertips "cut-off", or a "framed" palm that fills the image.
        For `hand`, "open" on a scanner, or held up to a "webcam" in a room.
    toes: "egyptian", "greek" or "square"; by default the person's own.

    `tone`, `background`, `sleeve` and `touching` apply to whole hands and feet, and only `tone` to a webcam.
    """
    _check("trait", trait, tuple(DEFAULT_DPI))
    _check("side", side, get_args(Side) if trait == "foot" else ("left", "right"))
    _check("view", view, VIEWS.get(trait, ("open",)))
    _check("background", background, get_args(Background))
    _check("toes", toes, (None, *get_args(limbs.Toes)))
    rng = seeded("shot", trait, person, side, shot)
    if dpi is None:
        dpi = webcam.DPI if view == "webcam" else DEFAULT_DPI[trait]
    density = dpi / MM_PER_INCH
    # Drawn even when not needed, so that naming an angle changes nothing else.
    tilt = rng.uniform(-1, 1) * (8 if trait in ("vein", "hand", "finger") else 3)
    angle = tilt if angle is None else angle

    if trait not in ("vein", "hand", "foot"):
        if trait == "finger":
            image = crops.fingerprint(person, side, rng, density, angle)
        else:
            image = crops.lines(trait, person, side, rng, density, angle)
        levels = image * 255 + scenes.SENSOR_NOISE * rng.standard_normal(image.shape, np.float32)
        return Capture(np.rint(levels.clip(0, 255)).astype(np.uint8), dpi, side)

    tone = seeded("tone", person).uniform(0, 0.8) if tone is None else tone
    if view == "webcam":
        sitting, behind = webcam.sitting_of(person, side, tone, rng), webcam.backdrop(density, rng)
        held = webcam.photographed(sitting, behind, angle, rng.uniform(-1, 1, 2) * (50, 10), rng, rng)
        return Capture(held.pixels, dpi, side, held.tips, held.valleys)

    if trait == "foot":
        placed = _feet(person, side, toes, rng, touching=touching)
    else:
        hand = limbs.hand(person, side)
        pose = poses.fist(hand, rng) if view == "fist" else poses.open_hand(hand, rng, touching=touching)
        placed = [_upright(pose, side)]
    placed, frame = _framed(placed, CAMERA_FRAMES[view] if trait == "vein" else PAGE, view, angle, rng)
    look = scenes.Look(trait == "vein", tone, background == "bright", sleeve)
    pixels = scenes.render(placed, frame, dpi, look, rng)
    if view == "fist":
        return Capture(pixels, dpi, side)
    tips = np.vstack([limb.in_frame(limb.pose.tips) for limb in placed])
    valleys = np.vstack([limb.in_frame(limb.pose.valleys) for limb in placed])
    return Capture(pixels, dpi, side, tips * density, valleys * density)


def _check(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise UsageError("bad_option", f"Here {name} must be one of {choices}, not {value!r}.")


def _upright(pose: poses.Pose, side: str) -> scenes.Placed:
    return scenes.Placed(pose, pose.limb.size * np.diag([1 if side == "right" else -1, 1]), np.zeros(2))


def _feet(
    person: int, side: Side, toes: limbs.Toes | None, rng: Generator, *, touching: bool
) -> list[scenes.Placed]:
    feet = []
    gap = -1.5 if touching else rng.uniform(5, 9)
    for one in ("right", "left") if side == "both" else (side,):
        foot = _upright(poses.standing(limbs.foot(person, one, toes), rng), one)
        # Seen from below, the right foot stands on the left, so that the big toes meet.
        inwards = 1 if one == "right" else -1
        reach = (inwards * foot.in_frame(foot.pose.extent)[:, 0]).max() + gap / 2
        feet.append(replace(foot, origin=np.array([-inwards * reach, rng.uniform(-2, 2)])))
    return feet


def _framed(
    placed: list[scenes.Placed], size: tuple[float, float], view: View, angle: float, rng: Generator
) -> tuple[list[scenes.Placed], Points]:
    """The limbs turned and moved into a frame, and that frame's width and height in millimetres."""
    turn, frame = rotation(angle), np.array(size, float)
    if view in ("cut-off", "framed"):
        # The camera looks at the palm, whatever that leaves out.
        centre = turn @ placed[0].in_frame(np.array([14, -5] if view == "cut-off" else [2, -2]))
        play = np.full(2, 3.0)
    else:
        extent = np.vstack([limb.in_frame(limb.pose.extent) for limb in placed]) @ turn.T
        centre, span = (extent.min(axis=0) + extent.max(axis=0)) / 2, np.ptp(extent, axis=0)
        frame = np.where(span + 2 > frame, span + 2 * MARGIN, frame)
        play = ((frame - span) / 2 - MARGIN).clip(0, 8)
        if placed[0].pose.arm:
            centre += turn @ (0, -1) * ((frame - span) / 2 - MARGIN - play).clip(0, 12)
    shift = frame / 2 - centre + rng.uniform(-play, play)
    return [
        scenes.Placed(limb.pose, turn @ limb.matrix, turn @ limb.origin + shift) for limb in placed
    ], frame
