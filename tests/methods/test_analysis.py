from dataclasses import replace

import numpy as np
import pytest

from thenar import images, synthetic
from thenar.comparing import inspection, registry
from thenar.errors import UnusableImage, UsageError
from thenar.methods.evidence.geometry import Geometry
from thenar.methods.recipes import RECIPES


def crop(shot=0):
    return images.load(synthetic.capture("palm-crop", 1, shot).pixels)


def versions():
    return {trait: registry.get_method(trait).version for trait in registry.TRAITS}


def test_pictures_outlines_and_score_come_from_one_run():
    method, seen = registry.get_method("palm-crop"), []
    find = method.recipe.find
    method.recipe = replace(method.recipe, find=lambda sample: (seen.append(sample), find(sample))[1])
    shown = inspection.inspect(method, [crop(0), crop(1)])
    assert all(band.pictures for band in shown.bands)
    assert len(seen) == 2
    analysis = method.analyse(crop())
    assert (len(analysis.outlines()), len(seen)) == (1, 3)
    assert analysis.template.to_bytes() == method.extract(crop()).to_bytes()


def test_a_refused_sample_shows_how_far_it_got():
    analysis = registry.get_method("palm-crop").analyse(images.load(np.full((128, 128), 128, np.uint8)))
    assert (len(list(analysis.pictures())), analysis.outlines()) == (1, [])
    with pytest.raises(UnusableImage):
        _ = analysis.template


def test_a_new_finder_or_cue_changes_only_the_traits_that_use_it(monkeypatch):
    before = versions()
    monkeypatch.setitem(RECIPES, "hand", replace(RECIPES["hand"], finder_version="next"))
    assert {trait for trait, version in versions().items() if version != before[trait]} == {"hand"}
    monkeypatch.undo()
    monkeypatch.setattr(Geometry, "version", "next")
    assert {trait for trait, version in versions().items() if version != before[trait]} == {"hand", "foot"}


def test_a_cue_without_a_calibration_is_an_error():
    method = registry.get_method("palm-crop")
    main = method.recipe.sources[0]
    method.recipe = replace(method.recipe, sources=(main, replace(main, name="novel")))
    template = method.extract(crop())
    with pytest.raises(UsageError, match="novel"):
        method.compare([template], [template])
