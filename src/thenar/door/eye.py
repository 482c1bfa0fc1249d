"""What is in a frame, at as little cost as will do. An empty doorway is what a door sees most."""

import copy
import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.access import liveness
from thenar.access.tracking import Glimpse
from thenar.anatomy.finder.answers import Place
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import glance
from thenar.anatomy.outlines import length
from thenar.anatomy.quality import refusal
from thenar.door import visits
from thenar.door.visits import Prompt
from thenar.errors import UnusableImage
from thenar.images import Floats, Sample
from thenar.methods import stages
from thenar.methods.base import Analysis
from thenar.methods.default import Default
from thenar.methods.parts import Found
from thenar.methods.recipes import Reading

GLANCE_SECONDS = 0.2
"""Between quick looks at an empty view."""
SEARCH_SECONDS = 5.0
"""Between thorough ones, which also find a small or doubtful hand."""
WORTH_A_SEARCH = 0.55
"""The chance of a hand, in a quick look."""
LEAST_QUALITY = 20
"""Below this, what was found is more likely a part of the room."""
NEW_SHIFT, NEW_ZOOM, NEW_PRESENCE = 40.0, 0.2, 0.2  # mm, log of the ratio, chance
"""A place that was searched in vain, such as a face, is searched again once it has changed by any of these."""
THUMBNAIL = (32, 24)
CHANGED_LEVEL = 0.05  # of white
STILL_SHARE = 0.04
"""Of a thumbnail's cells: with fewer changed, nothing has moved."""

_NOBODY = {"no_hand", "no_foot", "no_ridges", "featureless", "noise", "not_skin", "too_dark", "wrong_trait"}
_ADVICE = {"too_small": visits.CLOSER, "too_blurred": visits.HOLD}


@dataclass(frozen=True, eq=False)
class Sight:
    """A usable frame."""

    method: Default
    sample: Sample
    readings: list[Reading]
    time: float
    glimpse: Glimpse | None
    """Of an open hand."""

    @functools.cached_property
    def analysis(self) -> Analysis:
        return stages.encode(self.method, self.method.recipe, self.sample, self.readings)

    @property
    def quality(self) -> int:
        """Few of an open hand's many frames are ever encoded."""
        return self.glimpse.body.quality if self.glimpse else self.analysis.template.quality


class Eye:
    def __init__(self, trait: str) -> None:
        self.method = Default(trait)
        self._glanced = self._searched = -math.inf
        self._following = False
        self._last: Floats | None = None
        self._advice: Prompt | None = None
        self._tried: list[Place] = []

    def see(self, sample: Sample, time: float) -> Sight | Prompt | None:
        """A usable frame, or what the person should change, or None if nobody is there."""
        # However late the next frame comes: a hand that stays still would pass for an empty view.
        if not self._following:
            if time - self._glanced < GLANCE_SECONDS:
                return self._advice
            self._glanced = time
            if not self._worth_a_search(sample, overdue=time - self._searched >= SEARCH_SECONDS):
                return self._advice
        self._searched = time
        try:
            seen = self._search(sample, time)
        except UnusableImage as error:
            advice = _ADVICE.get(error.code, Prompt(error.code, error.message))
            # A search that finds nothing is the dearest, so the next frames only get a glance.
            self._following, self._advice = False, None if error.code in _NOBODY else advice
            return self._advice
        if isinstance(seen, Sight) or seen == visits.HOLD:
            self._following, self._advice, self._tried = True, None, []
        else:
            self._following, self._advice = False, seen
        return seen

    def _worth_a_search(self, sample: Sample, *, overdue: bool) -> bool:
        # The finder knows no crop or print, nor a palm behind a window.
        if self.method.trait != "hand":
            return overdue or self._moved(sample)
        places = glance(Pyramid(sample)).places(WORTH_A_SEARCH)
        new = [place for place in places if not any(_is_like(place, tried) for tried in self._tried)]
        self._tried = places if overdue else self._tried + new
        return overdue or bool(new)

    def _search(self, sample: Sample, time: float) -> Sight | Prompt:
        readings = self.method.recipe.find(sample)
        part, *_ = readings[0].values()
        if isinstance(part, Found) and liveness.must_move(part.body, self.method.trait):
            if part.quality < LEAST_QUALITY:
                raise refusal("no_hand", "hand")
            if not part.body.alone:
                return visits.ONE_HAND
            if not liveness.shows_fingers(part.body):
                return visits.FINGERS_IN_VIEW
            return Sight(self.method, sample, readings, time, Glimpse(sample, part.body))
        moved, sight = self._moved(sample), Sight(self.method, sample, readings, time, None)
        if isinstance(sight.analysis.outcome, UnusableImage):
            raise copy.copy(sight.analysis.outcome)
        return visits.HOLD if moved else sight

    def _moved(self, sample: Sample) -> bool:
        small = cv2.resize(sample.pixels, THUMBNAIL, interpolation=cv2.INTER_AREA)
        before, self._last = self._last, np.divide(small, sample.white, dtype=np.float32)
        if before is None or before.shape != self._last.shape:
            return True
        return bool((np.abs(self._last - before) > CHANGED_LEVEL).mean() > STILL_SHARE)


def _is_like(place: Place, tried: Place) -> bool:
    return (
        length(place.centre - tried.centre) < NEW_SHIFT * tried.scale
        and abs(math.log(place.scale / tried.scale)) < NEW_ZOOM
        and place.presence < tried.presence + NEW_PRESENCE
    )
