"""The codes of a default template: one per side, region and source, under keys such as `left/palm/lines`."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from thenar.errors import UnusableImage
from thenar.methods.evidence import Code
from thenar.methods.parts import Part
from thenar.methods.recipes import ANY_SIDE, Source
from thenar.methods.templates import Template
from thenar.runtime.attempts import each_usable


class Encoded(NamedTuple):
    source: Source
    part: Part
    region: str
    code: Code


def encode(parts: dict[str, Part], sources: Sequence[Source]) -> dict[str, Encoded]:
    """Every code of every part that shows the first source somewhere. Refuses if none does."""
    sides = each_usable(lambda side: _of_part(side, parts[side], sources), parts)
    return {key: one for side in sides for key, one in side.items()}


def _of_part(side: str, part: Part, sources: Sequence[Source]) -> dict[str, Encoded]:
    def of_source(source: Source) -> list[Encoded]:
        return each_usable(
            lambda region: Encoded(source, part, region, source.cue.encode(part, region)), source.regions
        )

    codes = of_source(sources[0])
    for source in sources[1:]:
        with contextlib.suppress(UnusableImage):
            codes += of_source(source)
    return {f"{side}/{one.region}/{one.source.name}": one for one in codes}


def by_key(templates: Sequence[Template]) -> dict[str, dict[int, Code]]:
    """For each key, the codes of the templates that have it, by their place in the list."""
    codes: dict[str, dict[int, Code]] = {}
    for index, template in enumerate(templates):
        for key, code in template.arrays.items():
            codes.setdefault(key, {})[index] = code
    return codes


def of_finger(templates: Sequence[Template], finger: str) -> list[Template]:
    """The templates of hands, cut down to one finger's creases and ridges."""
    regions = finger, f"{finger}-tip"
    return [
        Template({key: code for key, code in template.arrays.items() if key.split("/")[1] in regions})
        for template in templates
    ]


def source_of(key: str, sources: Sequence[Source]) -> Source:
    return {source.name: source for source in sources}[key.rpartition("/")[2]]


def title(key: str) -> str:
    return key.removeprefix(f"{ANY_SIDE}/").replace("/", " ")
