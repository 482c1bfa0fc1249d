"""The codes of a default template: one per side, region and source, under keys such as `left/palm/lines`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thenar.errors import UnusableImage
from thenar.methods.evidence import Code
from thenar.methods.parts import Part
from thenar.methods.recipes import ANY_SIDE, Source
from thenar.methods.templates import Template


class Encoded(NamedTuple):
    source: Source
    part: Part
    region: str
    code: Code


def encode(parts: dict[str, Part], sources: Sequence[Source]) -> dict[str, Encoded]:
    """Every code of every part that shows the first source somewhere. Refuses if none does."""
    refusals: list[UnusableImage] = []

    def codes_of(part: Part, source: Source) -> Iterator[Encoded]:
        for region in source.regions:
            try:
                yield Encoded(source, part, region, source.cue.encode(part, region))
            except UnusableImage as refusal:
                refusals.append(refusal)

    codes = {}
    for side, part in parts.items():
        if main := [*codes_of(part, sources[0])]:
            for one in main + [one for source in sources[1:] for one in codes_of(part, source)]:
                codes[f"{side}/{one.region}/{one.source.name}"] = one
    if not codes:
        raise refusals[0]
    return codes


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
