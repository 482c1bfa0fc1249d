"""Skin, clothes and light on a hand that has been cast."""

import functools
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from thenar.images import Floats
from thenar.synthetic import limbs
from thenar.synthetic.camera.casting import Relief
from thenar.synthetic.fields import Points, Sheet, blur, floats, heading, ramp
from thenar.synthetic.scenes import CREASE_ABSORPTION, FLUSHED, FOREARM, PRESSED

Lamp: TypeAlias = Literal["room", "scanner", "infrared"]

FAR_BEHIND = -120.0  # mm
SHADOW_STEPS = (2.5, 5, 9, 14, 21, 30)  # mm towards the lamp


@dataclass(frozen=True)
class Light:
    lamp: Lamp
    bearing: float
    """Degrees clockwise from the fingers, towards the lamp."""
    slant: float
    """Degrees between the lamp and the camera."""
    ambient: float
    """The share of light that comes from all around."""
    focus: float
    """How sharply skin dims as it turns from the lamp; 1 is matt paper."""
    reach: float
    """Millimetres of depth over which the light falls to a third."""
    gloss: float
    lines: float
    """The contrast of creases and veins, where 1 is usual."""


def any_light(lamp: Lamp, rng: Generator) -> Light:
    bearing, lines = rng.uniform(0, 360), rng.lognormal(-0.3, 0.55)
    if lamp == "room":
        slant, ambient = rng.uniform(0, 62), rng.uniform(0.2, 0.9)
        return Light(lamp, bearing, slant, ambient, rng.uniform(0.6, 1.4), 600, rng.exponential(0.08), lines)
    slant, focus = rng.uniform(0, 28), rng.uniform(0.4, 1.7)
    reach = rng.uniform(25, 90) if lamp == "scanner" else rng.lognormal(4.6, 0.7)
    return Light(lamp, bearing, slant, rng.uniform(0, 0.5), focus, reach, rng.exponential(0.04), lines)


@functools.lru_cache(maxsize=256)
def _lines(person: int, side: str, density: float) -> tuple[Sheet, Sheet]:
    """Creases and veins, no finer than the image can show."""
    limb = limbs.hand(person, side)
    creases, veins = (
        sheet.blurred(0.4 / density).thinned(1.5 * density) for sheet in (limb.creases, limb.veins)
    )
    return creases, veins


def shade(relief: Relief, person: int, side: str, tone: float, light: Light, rng: Generator) -> Floats:
    """Red, green and blue from 0 to about 1. `tone` runs from the lightest skin (0) to the darkest (1)."""
    sheet, (x, y, z) = relief.sheet, relief.skin
    creases, veins = _lines(person, side, sheet.density)
    palm = ramp(z, -5, 3)
    arm = ramp(y + 0.004 * x * x, 50, 72)
    # The back has only the wrinkles over its finger joints.
    folds = creases.at(x, y) * np.maximum(palm, 0.5 * ramp(y, -50, -62)) * (1 - 0.7 * arm)
    # From afar the main creases stand out more than the wrinkles, and by how much differs between people.
    folds = light.lines * (rng.uniform(0.3, 1) * folds + rng.uniform(0.5, 3) * np.maximum(folds - 0.15, 0))
    height = floats(np.where(relief.cover > 0, relief.height, FAR_BEHIND))
    # Flesh fills the grooves between the bones.
    padded = blur(floats(height * relief.cover), 4.5 * sheet.density) / (
        blur(relief.cover, 4.5 * sheet.density) + 1e-4
    )
    height += (
        rng.uniform(0.45, 0.95) * ramp(y, -58, -40) * (relief.cover > 0) * np.clip(padded - height, -3, 6)
    )
    front = float(np.quantile(height[(relief.cover > 0.5) & (np.abs(y) < 40)], rng.uniform(0.5, 0.9)))
    pressed = ramp(height - front, -4, 0.5)
    if light.lamp == "scanner":
        height = np.minimum(height, front)
    mottle = sheet.noise(rng, 22) + 0.6 * sheet.noise(rng, 7)
    if light.lamp == "infrared":
        vessels = veins.at(x * rng.uniform(0.6, 1), y * rng.uniform(0.4, 1)) * rng.lognormal(-0.8, 0.5)
        vessels *= (1 - 0.6 * palm) * (1 - 0.5 * arm) * (0.4 + 0.6 * ramp(y, -55, -30))
        colour = np.exp(rng.uniform(0, 0.05) * mottle - vessels - 0.15 * folds)[..., None] * floats([0.8] * 3)
    else:
        flushed, pale, back = (
            floats(ends[0] + tone * (ends[1] - ends[0])) for ends in (FLUSHED, PRESSED, FOREARM)
        )
        blanched = ramp(0.5 * mottle + pressed, -0.5, 1.5)[..., None]
        colour = flushed + (pale - flushed) * blanched * rng.uniform(0.3, 1.5)
        colour += np.maximum(arm * rng.uniform(0.3, 1), 1 - palm)[..., None] * (back - colour)
        colour *= np.exp(
            rng.uniform(0, 0.05) * mottle[..., None] - folds[..., None] * floats(CREASE_ABSORPTION)
        )
    colour = _dressed(floats(colour), relief, light, rng)
    bumps = rng.uniform(0, 0.5) * sheet.noise(rng, 16) - rng.uniform(0.2, 1.5) * blur(
        floats(folds), sheet.density
    )
    diffuse, shine = _lit(floats(height + bumps), sheet.density, light)
    diffuse *= np.exp(np.minimum(height - front, 8) / light.reach)
    return floats(colour * diffuse[..., None] + shine[..., None])


def _dressed(colour: Floats, relief: Relief, light: Light, rng: Generator) -> Floats:
    """Now and then a sleeve, a watch or a ring."""
    x, y, _ = relief.skin
    cuff, strap, finger = rng.uniform(62, 150), rng.uniform(64, 90), rng.choice((29, 8, -14, -37))
    worn = (
        (0.35, y + rng.normal(0, 0.2) * x > cuff),
        (0.2, np.abs(y - strap) < rng.uniform(2, 11)),
        (0.2, (np.abs(x - finger) < 11) & (np.abs(y + 57 - 0.005 * finger**2) < rng.uniform(1.5, 4))),
    )
    for chance, place in worn:
        if rng.random() < chance:
            dye = np.ones(3) if light.lamp == "infrared" else rng.uniform(0.4, 1, 3)
            weave = np.exp(rng.uniform(0, 0.4) * relief.sheet.noise(rng, rng.uniform(3, 20)))
            colour[place] = weave[place][:, None] * dye * rng.uniform(0.1, 1.2) ** 2
    return colour


def _lit(height: Floats, density: float, light: Light) -> tuple[Floats, Floats]:
    """The light that skin scatters, and the light that it mirrors."""
    across, down = (cv2.Sobel(height, -1, 1 - axis, axis, scale=density / 8).clip(-6, 6) for axis in (0, 1))
    facing = 1 / np.sqrt(1 + across * across + down * down)
    way = heading(light.bearing)

    def towards(slant: float) -> Floats:
        sine, cosine = float(np.sin(np.radians(slant))), float(np.cos(np.radians(slant)))
        return floats(
            np.maximum(facing * (cosine - sine * (float(way[0]) * across + float(way[1]) * down)), 0)
        )

    hollow = ramp(blur(np.maximum(height, -25), 4 * density) - height, -1, 7)
    unshaded = _unshaded(height, density, way, light.slant)
    direct = (
        towards(light.slant) / towards(light.slant)[height > FAR_BEHIND].mean()
    ) ** light.focus * unshaded
    around = (0.55 + 0.45 * facing) * (1 - 0.55 * hollow)
    diffuse = light.ambient * around + 0.8 * (1 - light.ambient) * direct
    # Light spreads under the skin.
    return blur(floats(diffuse), 0.6 * density), floats(
        light.gloss * towards(light.slant / 2) ** 24 * unshaded
    )


def _unshaded(height: Floats, density: float, way: Points, slant: float) -> Floats:
    rise = 1 / np.tan(np.radians(max(slant, 1)))
    above = np.full_like(height, FAR_BEHIND)
    for step in SHADOW_STEPS:
        shift = np.column_stack([np.eye(2), -way * step * density])
        nearer = cv2.warpAffine(height, shift, height.shape[::-1], borderValue=(FAR_BEHIND,))
        np.maximum(above, nearer - float(step * rise), out=above)
    return ramp(above - height, 2, -1)
