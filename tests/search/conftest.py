import functools

import pytest

from thenar import images, synthetic
from thenar.comparing import registry


@pytest.fixture(scope="session")
def method():
    return registry.get_method("vein-crop")


@pytest.fixture(scope="session")
def crop(method):
    """`crop(person, shot)` is the template of a generated vein crop."""
    return functools.cache(
        lambda person, shot=0: method.extract(
            images.load(synthetic.capture("vein-crop", person, shot).pixels)
        )
    )
