"""The default method's steps, as titled pictures."""

from collections.abc import Iterator

from thenar.anatomy.masks import skin_mask
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.methods import codes, drawing
from thenar.methods.base import Picture
from thenar.methods.parts import Found, Part
from thenar.methods.recipes import Recipe


def of_sample(recipe: Recipe, sample: Sample) -> Iterator[Picture]:
    try:
        parts = recipe.find(sample)
    except UnusableImage:
        yield "What looked like skin", drawing.overview(sample, mask=skin_mask(sample))
        raise
    bodies = [part.body for part in parts.values() if isinstance(part, Found)]
    toes = [f"{body.side} toes {body.toe_type}" for body in bodies if body.toe_type]
    title = "; ".join(["Outline, landmarks and regions", *toes]) if bodies else "As captured"
    yield title, drawing.overview(sample, bodies)
    for key, (_, canvas) in _drawings(recipe, parts).items():
        yield codes.title(key), canvas


def of_pair(recipe: Recipe, reference: Sample, probe: Sample) -> Iterator[Picture]:
    known, asked = (_drawings(recipe, recipe.find(sample)) for sample in (reference, probe))
    for key in [key for key in known if key in asked]:
        (first, left), (second, right) = known[key], asked[key]
        links = first.source.cue.links(first.code, second.code)
        yield f"{codes.title(key)}: {len(links)} paired", drawing.linked(left, right, links)


def _drawings(recipe: Recipe, parts: dict[str, Part]) -> dict[str, tuple[codes.Encoded, drawing.Canvas]]:
    return {
        key: (one, canvas)
        for key, one in codes.encode(parts, recipe.sources).items()
        if (canvas := one.source.cue.draw(one.part, one.region, one.code)) is not None
    }
