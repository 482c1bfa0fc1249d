"""The default method's one run over a sample, and its steps as titled pictures."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.masks import skin_mask
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.methods import codes, drawing
from thenar.methods.base import Analysis, Method, Picture
from thenar.methods.parts import Found, Part
from thenar.methods.recipes import Reading, Recipe
from thenar.methods.templates import SEVERAL_HANDS, Template
from thenar.runtime.attempts import each_usable


@dataclass(frozen=True, eq=False)
class Findings(Analysis):
    """Each is empty if the sample was refused before that step."""

    parts: list[Part]
    """Of every reading."""
    encoded: dict[str, codes.Encoded]
    """Of the likeliest usable one."""

    def outlines(self) -> list[NDArray[np.float64]]:
        return [part.outline() for part in self.parts]

    def pictures(self) -> Iterator[Picture]:
        if not self.parts:
            yield "What looked like skin", drawing.overview(self.sample, mask=skin_mask(self.sample))
            return
        bodies = [part.body for part in self.parts if isinstance(part, Found)]
        toes = [f"{body.side} toes {body.toe_type}" for body in bodies if body.toe_type]
        title = "; ".join(["Outline, landmarks and regions", *toes]) if bodies else "As captured"
        yield title, drawing.overview(self.sample, bodies)
        for key, canvas in self._drawings().items():
            yield codes.title(key), canvas

    def paired_with(self, probe: Self) -> Iterator[Picture]:
        known, asked = self._drawings(), probe._drawings()
        for key in [key for key in known if key in asked]:
            first, second = self.encoded[key], probe.encoded[key]
            links = first.source.cue.links(first.code, second.code)
            yield f"{codes.title(key)}: {len(links)} paired", drawing.linked(known[key], asked[key], links)

    def _drawings(self) -> dict[str, drawing.Canvas]:
        return {
            key: canvas
            for key, one in self.encoded.items()
            if (canvas := one.source.cue.draw(one.part, one.region, one.code)) is not None
        }


def run(method: Method, recipe: Recipe, sample: Sample, *, stored: bool = False) -> Findings:
    try:
        readings = ((stored and recipe.find_stored) or recipe.find)(sample)
    except UnusableImage as refusal:
        # A copy, because the traceback would keep every step's pixels alive.
        return Findings(method, sample, copy.copy(refusal), [], {})
    return encode(method, recipe, sample, readings)


def encode(method: Method, recipe: Recipe, sample: Sample, readings: list[Reading]) -> Findings:
    """The rest of a run, from what `recipe.find` gave."""
    parts = [part for reading in readings for part in reading.values()]
    try:
        usable = each_usable(lambda reading: codes.encode(reading, recipe.sources), readings)
    except UnusableImage as refusal:
        return Findings(method, sample, copy.copy(refusal), parts, {})
    main = recipe.sources[0]
    quality = min(
        main.cue.quality(one.part, one.region, one.code) for one in usable[0].values() if one.source is main
    )
    arrays, *alternatives = ({key: one.code for key, one in encoded.items()} for encoded in usable)
    crowded = any(isinstance(part, Found) and not part.body.alone for part in parts)
    template = Template(arrays, quality, (SEVERAL_HANDS,) if crowded else (), tuple(alternatives))
    return Findings(method, sample, template, parts, usable[0])
