"""Compile the kernels on generated images, so that nobody at a door waits for that."""

import contextlib
import functools

from thenar import images, search, synthetic
from thenar.comparing import registry
from thenar.errors import MethodFault, UnusableImage
from thenar.methods.base import Method
from thenar.methods.templates import Template

_ENGINES = ("palm-crop", "finger")
"""Lines and ridges. The default method serves every trait with their kernels."""


def matching() -> None:
    """For the default method of any trait: while a door runs, its gallery may come to hold another."""
    for trait in _ENGINES:
        _default_template(trait)


@functools.cache
def searching() -> None:
    """Also the first stages, which a gallery starts to use on the day that it grows large."""
    for trait in _ENGINES:
        search.rehearse(registry.get_method(trait), _default_template(trait))


def of_method(method: Method) -> None:
    """A researcher's method may fail on a generated image, and still serve its own sensor."""
    with contextlib.suppress(UnusableImage, MethodFault):
        _compared(method)


@functools.cache
def _default_template(trait: str) -> Template:
    return _compared(registry.get_method(trait))


def _compared(method: Method) -> Template:
    template = method.extract(images.load(synthetic.capture(method.trait, 0).pixels))
    method.compare([template], [template])
    return template
