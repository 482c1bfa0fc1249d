"""Whether an open hand has moved as no picture can."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from thenar import images
from thenar.access import movement
from thenar.access.tracking import Glimpse, Tracks
from thenar.anatomy.body import Body
from thenar.anatomy.hands import read_hand
from thenar.anatomy.veins import read_vein_hand
from thenar.errors import Damaged, NotFound, UnusableImage
from thenar.images import ImageLike
from thenar.members import samples
from thenar.methods.base import Analysis
from thenar.methods.parts import Found
from thenar.methods.stages import Findings
from thenar.storage.store import Store

_READERS = {"hand": read_hand, "vein": read_vein_hand}
TRAITS = tuple(_READERS)
"""Those whose images may show an open hand."""


@dataclass(frozen=True)
class Settings:
    least_digits: int = 3
    tracked: float = 0.8
    """The correlation from which a window's movement is believed."""
    least_tracked: int = 18
    least_of_palm: float = 0.75
    """The share of the palm that must be tracked, so that both frames show the hand that matched."""
    lost: float = 0.5
    most_lost: float = 0.2
    """With a larger share of windows below `lost`, something has come between the hand and the camera."""
    least_straying: float = 0.5  # errors
    least_articulation: float = 2.0  # log of the odds
    movement: float = 1.35
    """The straying times the root of the articulation. Noise may reach the least of each, but not much of both."""
    free_tries: int = 12
    """Further tests in one visit need more movement, or a picture that is waved for long enough would get lucky."""
    raising: float = 0.25
    """The power of the tries by which it grows."""
    most_raised: float = 2.0
    """A hand that obeys the prompt still passes this."""


SETTINGS = Settings()


def is_still(
    store: Store,
    attempts: Sequence[Analysis],
    followers: Sequence[ImageLike | Glimpse],
    subject: str,
    sample: int,
) -> bool:
    """Whether frames that matched this sample of this subject had to show movement, and do not.

    The stored sample has a say, or a picture of an open hand could be trimmed until it need not move.
    """
    trait = attempts[0].method.trait
    try:
        glimpses = [_glimpse_of(attempt, trait) for attempt in attempts]
        if not any(must_move(each.body, trait) for each in glimpses):
            return shows_fingers(_READERS[trait](samples.load(store, subject, sample), True)[0])
        if not len(attempts) == len(followers) == 2:
            return True
        glimpses += [_glimpse_of(follower, trait) for follower in followers]
    except (UnusableImage, Damaged, NotFound):
        return True
    # With a second hand in view, either might be the live one.
    clear = all(each.body.alone and shows_fingers(each.body) for each in glimpses)
    return not (clear and moved(glimpses[::2], glimpses[1::2]))


def must_move(body: Body, trait: str) -> bool:
    """A vein camera may be built for a fist, or for a palm alone, and then never sees fingers."""
    return trait == "hand" or shows_fingers(body)


def shows_fingers(body: Body) -> bool:
    return len(body.digits) >= SETTINGS.least_digits


def moved(before: Sequence[Glimpse], after: Sequence[Glimpse], tries: int = 1) -> bool:
    """Each is two frames in a row. Noise and flicker differ between those two, and real movement does not.

    `tries` counts the tests of this visit so far, with this one.
    """
    tracks = (earlier.tracked_to(later) for earlier, later in zip(before, after, strict=True))
    return show_life(*tracks, tries=tries)


def show_life(*tracks: Tracks, tries: int = 1) -> bool:
    first, second = map(_believed, tracks)
    if not (first and second):
        return False
    both = first.averaged_with(second)
    if len(both.windows) < SETTINGS.least_tracked:
        return False
    if (articulation := movement.articulation(both)) < SETTINGS.least_articulation:
        return False
    raised = min(max(1, tries / SETTINGS.free_tries) ** SETTINGS.raising, SETTINGS.most_raised)
    needed = max(SETTINGS.least_straying, raised * SETTINGS.movement / math.sqrt(articulation))
    return movement.straying(first, second) >= needed


def _believed(tracks: Tracks) -> Tracks | None:
    tracked = tracks.likeness > SETTINGS.tracked
    enough = (
        tracked.sum() >= SETTINGS.least_tracked
        and tracked[tracks.on(["palm"])].mean() >= SETTINGS.least_of_palm
        and (tracks.likeness <= SETTINGS.lost).mean() <= SETTINGS.most_lost
    )
    return tracks.only(tracked.nonzero()[0]) if enough else None


def _glimpse_of(frame: Analysis | Glimpse | ImageLike, trait: str) -> Glimpse:
    """A hand that this process has found already is not looked for again."""
    if isinstance(frame, Glimpse):
        return frame
    if isinstance(frame, Findings) and isinstance(frame.parts[0], Found):
        return Glimpse(frame.sample, frame.parts[0].body)
    sample = frame.sample if isinstance(frame, Analysis) else images.load(frame)
    return Glimpse(sample, _READERS[trait](sample, False)[0])
