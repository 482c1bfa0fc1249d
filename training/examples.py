"""Looks to learn from: pieces pasted into rooms, spoilt as cameras spoil them, with the right answers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thenar import synthetic
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.answers import Place
from thenar.anatomy.finder.looks import SIDE
from thenar.anatomy.regions import placement, warped
from thenar.images import Floats, Mask
from thenar.synthetic.camera.rooms import room
from thenar.synthetic.fields import Points, floats, heading, noise, rotation
from training.cutouts import DENSITY, FIRST_PERSON, HEADROOM, Piece, any_piece

SHARES = {"close-up": 0.46, "misaimed": 0.09, "from afar": 0.32, "empty": 0.13}
"""A misaimed close-up points the wrong way. Without them the network would take any close-up for upright."""
SECOND_HAND_SHARE = 0.07
ROOM_SIDE = 160  # pixels
MIDDLE = np.full(2, (SIDE - 1) / 2)
MIRRORED_ORDER = [0, 4, 3, 2, 1, 5, 9, 8, 7, 6, 10, 13, 12, 11, 14, 15]
"""A mirror swaps left and right; a piece's own order runs from right to left."""

_ROWS, _COLUMNS = floats(np.mgrid[:SIDE, :SIDE])


@dataclass(frozen=True, eq=False)
class Pasted:
    piece: Piece
    centre: Points
    angle: float
    """Degrees clockwise."""
    scale: float
    """Pixels per millimetre of a usual hand."""
    mirrored: bool
    strain: Points
    """A slight stretch and shear."""

    @property
    def matrix(self) -> Points:
        """From the piece's pixels to the look's."""
        zoom = self.scale / (DENSITY * self.piece.size)
        linear = rotation(self.angle) @ self.strain @ np.diag([-zoom if self.mirrored else zoom, zoom])
        return np.column_stack([linear, self.centre - linear @ self.piece.centre])

    @property
    def landmarks(self) -> Points:
        assert self.piece.landmarks is not None
        points = self.piece.landmarks @ self.matrix[:, :2].T + self.matrix[:, 2]
        return np.asarray(points if self.mirrored else points[MIRRORED_ORDER])


class Example(NamedTuple):
    planes: Floats
    """Red, green and blue, from 0 to 1."""
    skin: Floats
    seen: Mask
    pasted: list[Pasted]
    close_up: bool
    """Whether the first piece stands upright in the middle."""


class Studio:
    """A stock of pieces and rooms, renewed a little at a time, because each takes long to make."""

    def __init__(self, rng: Generator, stock: int) -> None:
        self.rng = rng
        self.pieces = [any_piece(rng) for _ in range(stock)]
        self.rooms = [self._room() for _ in range(stock // 2)]
        self.crops = [
            synthetic.capture(trait, FIRST_PERSON + person, dpi=dpi).pixels
            for trait, dpi in (("finger", 250), ("vein-crop", 45), ("palm-crop", 45))
            for person in range(8)
        ]
        self.grain = rng.standard_normal((3, 4 * SIDE, 4 * SIDE), np.float32)

    def renew(self) -> None:
        self.pieces.append(any_piece(self.rng))
        if self.rng.random() < 0.25:
            self.rooms.append(self._room())

    def example(self) -> Example:
        rng = self.rng
        piece = self.pieces[rng.integers(len(self.pieces))]
        kind = rng.choice([*SHARES], p=[*SHARES.values()])
        afar = kind == "from afar" or ((kind == "empty" or piece.kind == "foot") and rng.random() < 0.6)
        first, seen, blank = _from_afar(piece, rng) if afar else _closely(piece, kind == "close-up", rng)
        pasted = [] if kind == "empty" else [first]
        if pasted and rng.random() < SECOND_HAND_SHARE + 0.6 * (piece.kind == "foot"):
            pasted.append(self._beside(first))
        planes = self._texture() if not pasted and rng.random() < 0.35 else self._backdrop(piece)
        skin = np.zeros((SIDE, SIDE), np.float32)
        ground = np.median(planes[:, ::16, ::16], axis=(1, 2))[:, None, None]
        for one in reversed(pasted):
            skin = np.maximum(skin, _paste(planes, one, rng))
        _pegs(planes, first, rng)
        planes += blank * (ground - planes)
        planes = self._photographed(planes, piece.lamp == "infrared")
        if piece.lamp == "infrared" and rng.random() < 0.1:
            planes = _glinting(planes, first, rng)
        return Example(planes, skin * ~blank, seen, pasted, kind == "close-up" and piece.kind != "foot")

    def decoy(self, empty: Example, place: Place) -> Example:
        """The close-up that the finder would take of a hand that it wrongly sees in an empty look."""
        region = looks.close_up(place.centre, place.ups[0][0], place.scale, fist=place.fist > 0.5)
        matrix = placement(region, (SIDE, SIDE))
        planes = floats([warped(plane, matrix, (SIDE, SIDE), cv2.INTER_LINEAR) for plane in empty.planes])
        seen = warped(empty.seen.view(np.uint8), matrix, (SIDE, SIDE), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        return empty._replace(planes=planes, seen=seen > 0)

    def _room(self) -> NDArray[np.uint8]:
        rng = self.rng
        things = rng.choice([0, 2, 6, 14, 30], p=[0.08, 0.17, 0.3, 0.3, 0.15])
        return (room(rng, ROOM_SIDE, things, int(rng.random() < 0.45)) * 255).astype(np.uint8)

    def _texture(self) -> Floats:
        """What is no hand: clouds, stripes, or a print or crop that fills the look or lies behind a window."""
        rng = self.rng
        if rng.random() < 0.45:
            waves = noise(rng, (SIDE, SIDE), rng.lognormal(2.2, 0.7))
            if rng.random() < 0.35:
                across, down = rng.normal(0, 0.25, 2)
                waves = 2 * np.sin(across * _COLUMNS + down * _ROWS + rng.exponential(0.4) * waves)
            return floats([(0.5 + rng.uniform(0.05, 0.4) * waves).clip(0, 1)] * 3)
        crop, angle = self.crops[rng.integers(len(self.crops))], rng.uniform(0, 360)
        linear = rotation(angle) * len(crop) / SIDE * rng.uniform(0.6, 1.3)
        matrix = np.column_stack([linear, np.divide(crop.shape[::-1], 2) - linear @ MIDDLE])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        skin = cv2.warpAffine(
            floats(crop / 255), matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT
        )
        window = _within(
            MIDDLE, rng.choice((0, angle)), rng.uniform(0.25, 0.45, 4) * SIDE * rng.choice((1, 3))
        )
        return floats([np.where(window, skin, rng.uniform(0, 0.1))] * 3)

    def _beside(self, first: Pasted) -> Pasted:
        rng = self.rng
        foot = first.piece.kind == "foot"
        piece = first.piece if foot else self.pieces[rng.integers(len(self.pieces))]
        way = heading(first.angle + rng.choice((-90, 90)) + rng.normal(0, 20))
        return replace(
            first,
            piece=piece,
            centre=first.centre + way * first.scale * (105 if foot else rng.uniform(125, 260)),
            angle=first.angle + rng.normal(0, 5 if foot else 25),
            scale=first.scale * rng.lognormal(0, 0.15),
            mirrored=not first.mirrored,
        )

    def _backdrop(self, piece: Piece) -> Floats:
        rng = self.rng
        linear = rotation(rng.uniform(0, 360)) * rng.uniform(0.45, 1.3)
        matrix = np.column_stack([linear, rng.uniform(0.35, 0.65, 2) * ROOM_SIDE - linear @ MIDDLE])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = self.rooms[rng.integers(len(self.rooms))]
        planes = _planes(
            cv2.warpAffine(pixels, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)
        )
        if rng.random() < 0.2:
            planes = floats([cv2.blur(plane, (5, 5)) for plane in planes])
        black, dim, white = {
            "room": (0.06, 0.09, 0.22),
            "scanner": (0.35, 0.35, 0.25),
            "infrared": (0.4, 0.4, 0.07),
        }[piece.lamp]
        chance = rng.random()
        if chance < black:
            contrast, level = rng.uniform(0, 0.03), rng.uniform(0, 0.08)
        elif chance < black + dim:
            contrast, level = rng.uniform(0.1, 0.55), rng.uniform(0, 0.08)
        elif chance < black + dim + white:
            contrast, level = rng.uniform(0, 0.45), rng.triangular(0.25, 0.5, 1.25)
        else:
            contrast, level = rng.uniform(0.6, 1.3), 0
        planes *= floats(contrast / 255 * rng.lognormal(0, 0.05, (3, 1, 1)))
        return floats(planes + np.float32(level))

    def _photographed(self, planes: Floats, infrared: bool) -> Floats:
        rng = self.rng
        planes *= np.exp(rng.uniform(0, 0.25) * noise(rng, (SIDE, SIDE), 90))
        grey = infrared or rng.random() < 0.08
        mean = planes.mean(axis=0, keepdims=True)
        if grey:
            planes = mean
        else:
            planes = mean + np.float32(rng.uniform(0.35, 1.4)) * (planes - mean)
            planes *= floats(rng.lognormal(0, 0.09, (3, 1, 1)))
        if rng.random() < (0.45 if infrared else 0.15):
            planes -= np.float32(rng.uniform(0, 0.35) * planes[0, ::8, ::8].max())
        planes = (planes * np.float32(rng.lognormal(0, 0.22))).clip(1e-4, 1) ** np.float32(
            rng.lognormal(0, 0.25)
        )
        if rng.random() < 0.12:
            small = (round(SIDE / rng.uniform(1.4, 3)),) * 2
            planes = floats([cv2.resize(cv2.resize(plane, small), (SIDE, SIDE)) for plane in planes])
        elif rng.random() < 0.35:
            sigmas = 0.3 + rng.exponential(0.35, 2)
            planes = floats(
                [cv2.GaussianBlur(plane, (7, 7), sigmas[0], sigmaY=sigmas[1]) for plane in planes]
            )
        if rng.random() < 0.25:
            # Cameras sharpen, which leaves halos.
            planes += np.float32(rng.uniform(0.3, 1.5)) * (
                planes - floats([cv2.blur(plane, (3, 3)) for plane in planes])
            )
        top, left = rng.integers(3 * SIDE, size=2)
        planes += (
            np.float32(rng.exponential(0.004))
            * self.grain[: len(planes), top : top + SIDE, left : left + SIDE]
        )
        planes = np.maximum(planes, 0)
        if grey and rng.random() < 0.1:
            # An infrared camera that has a colour filter.
            return floats(planes * rng.lognormal(0, 0.2, (3, 1, 1)))
        return floats(np.broadcast_to(planes, (3, SIDE, SIDE)))


def _planes(pixels: cv2.typing.MatLike) -> Floats:
    return np.array(cv2.split(pixels), np.float32)


def _pasted(piece: Piece, centre: Points, angle: float, scale: float, rng: Generator) -> Pasted:
    stretch, shear = rng.normal(0, 0.035), rng.normal(0, 0.09 if piece.kind == "fist" else 0.04)
    return Pasted(
        piece, centre, angle, scale, rng.random() < 0.5, np.array([[1 + stretch, shear], [0, 1 - stretch]])
    )


def _closely(piece: Piece, upright: bool, rng: Generator) -> tuple[Pasted, Mask, Mask]:
    """As a second look shows it: a little off, because the first one erred, and often cut by the image's edge."""
    fist, sloppiness = piece.kind == "fist", 1 if rng.random() < 0.8 else 2.2
    side, lift = looks.FIST_CLOSE_UP if fist else looks.OPEN_CLOSE_UP
    angle, scale = rng.normal(0, 9 * sloppiness), SIDE / side * rng.lognormal(0, 0.09 * sloppiness)
    if not upright:
        angle = rng.normal(180, 20) if rng.random() < 0.45 else rng.uniform(25, 335)
    centre = MIDDLE + (rng.normal(0, 5 * sloppiness, 2) + np.array([0, lift])) * scale
    nearest = np.array((44, 44, 22, 44) if fist else (56, 44, 30, 44))
    reach = (nearest + rng.exponential((45, 45, 30, 45) if rng.random() < 0.7 else 300, 4)) * scale
    slant = rng.normal(angle, 12) if rng.random() < 0.75 else rng.uniform(-45, 45)
    inside, everything = _within(centre, slant, reach), np.ones((SIDE, SIDE), bool)
    pasted = _pasted(piece, centre, angle, scale, rng)
    if rng.random() < 0.75:
        return pasted, inside, ~everything
    return pasted, _within(centre, rng.uniform(0, 90), reach.max() * rng.uniform(0.7, 1.5, 4)), ~inside


def _from_afar(piece: Piece, rng: Generator) -> tuple[Pasted, Mask, Mask]:
    """As the first look shows it: anywhere in a whole image, which may have been turned and its corners filled."""
    least = {"fist": 105, "open": 120, "foot": 200}[piece.kind]
    scale = SIDE / (least * np.exp(rng.triangular(0, 0.35, np.log(850 / least))))
    half = (
        SIDE
        / 2
        * np.array([1, rng.choice((1, 0.75, 0.72, 0.5625), p=(0.3, 0.35, 0.2, 0.15))])[rng.permutation(2)]
    )
    seen, slant = _within(MIDDLE, 0, half[[1, 0, 1, 0]]), 0.0
    blank = np.zeros_like(seen)
    if rng.random() < 0.2:
        slant = rng.uniform(0, 90)
        spans = np.abs(rotation(slant)) @ half
        shrink = SIDE / 2 / spans.max()
        half, scale = half * shrink, scale * shrink
        seen = _within(MIDDLE, 0, (spans * shrink)[[1, 0, 1, 0]])
        blank = ~_within(MIDDLE, slant, half[[1, 0, 1, 0]])
    room_needed, lead = (42, 8) if piece.kind == "fist" else (50, 10)  # mm
    scale = min(scale, half.min() / room_needed)
    centre = MIDDLE + rotation(slant) @ (rng.uniform(-1, 1, 2) * (half - room_needed * scale))
    angle = slant + 90 * rng.integers(4) + rng.normal(0, 12) if rng.random() < 0.4 else rng.uniform(0, 360)
    # The frame may cut the wrist and the fingers, but it leaves their roots.
    return _pasted(piece, centre - lead * scale * heading(angle), angle, scale, rng), seen, blank


def _within(centre: Points, angle: float, reach: Points) -> Mask:
    """A rectangle that reaches so far up, right, down and left."""
    corners = np.array(
        [[-reach[3], -reach[0]], [reach[1], -reach[0]], [reach[1], reach[2]], [-reach[3], reach[2]]]
    )
    outline = np.rint(corners @ rotation(angle).T + centre).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), outline, 1) > 0


def _paste(planes: Floats, pasted: Pasted, rng: Generator) -> Floats:
    """Returns the cover."""
    pixels, matrix = pasted.piece.pixels, pasted.matrix
    while np.abs(np.linalg.det(matrix[:, :2])) < 0.3:
        pixels, matrix = cv2.pyrDown(pixels), matrix * (2, 2, 1)
    layer = _planes(cv2.warpAffine(pixels, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE))
    colour, cover = layer[:3], layer[3] / 255
    if rng.random() < 0.45:
        shift = np.column_stack([np.eye(2), rng.normal(0, 13, 2) * pasted.scale])
        shadow = cv2.GaussianBlur(
            cv2.warpAffine(cover, shift, (SIDE, SIDE)), (0, 0), 0.4 + rng.exponential(1)
        )
        planes *= 1 - floats(rng.uniform(0.15, 0.85) * rng.uniform(0.85, 1.1, (3, 1, 1))) * shadow
    light = rng.uniform(0, 0.22) * noise(rng, (SIDE, SIDE), 110 * pasted.scale)
    if rng.random() < (0.15 if pasted.piece.lamp == "room" else 0.45):
        # A lamp that is aimed at the palm leaves the fingers and the arm dim.
        x, y = floats(pasted.centre + rng.normal(0, 12, 2) * pasted.scale)
        spot = np.float32((rng.uniform(55, 130) * pasted.scale) ** 2)
        light -= np.minimum(((_COLUMNS - x) ** 2 + (_ROWS - y) ** 2) / spot, np.float32(rng.uniform(0.7, 3)))
    if rng.random() < 0.12:
        light -= np.float32(rng.uniform(0.3, 1)) * (8 * noise(rng, (SIDE, SIDE), 90 * pasted.scale)).clip(
            0, 1
        )
    tint = rng.lognormal(-0.12, 0.25) * rng.lognormal(0, 0.05 if rng.random() < 0.8 else 0.2, (3, 1, 1))
    if rng.random() < 0.25:
        # Under cold light, or through a cheap camera, skin is nearly grey.
        colour += np.float32(rng.uniform(0.2, 0.7)) * (colour.mean(axis=0) - colour)
    planes *= 1 - cover
    planes += colour * np.exp(light) * floats(tint / HEADROOM)
    return floats(cover)


def _pegs(planes: Floats, pasted: Pasted, rng: Generator) -> None:
    """Small things on and around the hand."""
    if rng.random() < 0.12:
        for place in (
            rng.normal(pasted.centre, 55 * pasted.scale, (rng.integers(1, 7), 2)).astype(int).tolist()
        ):
            for plane in planes:
                cv2.circle(plane, place, round(4 * pasted.scale), rng.random(), cv2.FILLED)


def _glinting(planes: Floats, pasted: Pasted, rng: Generator) -> Floats:
    """Hair, sweat and cloth mirror an infrared lamp, and the rest of the image comes out dim."""
    planes = planes * np.float32(rng.uniform(0.15, 0.7))
    around = pasted.centre - heading(pasted.angle) * rng.uniform(-30, 120) * pasted.scale
    glints = rng.normal(around, rng.uniform(3, 18, 2) * pasted.scale, (round(rng.lognormal(4, 1.3)), 2))
    x, y = glints.astype(int).clip(0, SIDE - 1).T
    planes[:, y, x] = rng.uniform(0.4, 1)
    return planes
