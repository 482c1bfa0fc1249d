"""A gallery checks its own false match rate: its subjects are strangers to each other.

Each newcomer is compared with those who enrolled last. If far more of these pairs reach a score than it
promises, every threshold of the trait is multiplied by a factor that makes up for it.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from thenar.errors import Damaged
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.storage import events
from thenar.storage.schema import self_checks
from thenar.storage.store import logger
from thenar.storage.transaction import Transaction

COHORT = 128
"""Subjects that a newcomer is compared with, however large the gallery."""
_LEVELS = (2, 3, 4)
"""The scores at which the rate is measured."""
_ALLOWED_EXCESS = 2
"""Times the promised rate. No calibration is closer than this on a new sensor."""
_DOUBT = 1e-4
"""An excess is clear when chance alone would show it this seldom."""
_MIN_NEWCOMERS = 10
"""So many different ones must show the excess: a few hands that look like everyone's prove nothing."""
_SAME_HAND = 7
"""From this score on, a pair may well be one hand enrolled twice."""
_MEASURE_ALL_UP_TO, _THEN_ONE_IN = 300, 10
_FADING = 0.998
"""With each newcomer who is measured, so that a change of sensor shows in an old gallery too."""
_FACTOR_STEP = 0.05

_OF_TRAIT = sa.select(self_checks).filter_by(trait=sa.bindparam("trait"))


@dataclass
class _Level:
    """What has been seen at one score."""

    level: int
    pairs: float = 0
    reached: float = 0
    overshoot: float = 0
    """By how much those pairs passed it in all, up to `_SAME_HAND` each."""
    evidence: float = 0
    """Pairs that reached it and cannot be put down to a hand that is enrolled twice."""
    allowed: float = 0
    """How much evidence a rate of `_ALLOWED_EXCESS` times the promise would give."""
    newcomers: float = 0
    """Those who gave any evidence."""

    def add(self, scores: Sequence[float]) -> None:
        """One newcomer's scores. The best is never evidence, since even a poor match may be their own hand."""
        doubtful = sum(score >= _SAME_HAND for score in scores)
        reached = sum(score >= self.level for score in scores)
        evidence = max(0, reached - max(1, doubtful))
        allowed = _ALLOWED_EXCESS * len(scores) * 10.0**-self.level
        if not doubtful:
            allowed -= 1 - math.exp(-allowed)  # The chance that the best was a stranger who reached it.
        elif self.level > _LEVELS[0]:
            evidence = allowed = 0  # It may be there a third time, and few strangers get this far.
        overshoot = sum(min(score, _SAME_HAND) - self.level for score in scores if score >= self.level)
        self.overshoot = _FADING * self.overshoot + overshoot - bool(doubtful) * (_SAME_HAND - self.level)
        self.pairs = _FADING * self.pairs + len(scores)
        self.reached = _FADING * self.reached + reached - bool(doubtful)
        self.evidence = _FADING * self.evidence + evidence
        self.allowed = _FADING * self.allowed + allowed
        self.newcomers = _FADING * self.newcomers + bool(evidence)

    def is_clearly_exceeded(self) -> bool:
        if self.newcomers < _MIN_NEWCOMERS or self.evidence <= self.allowed:
            return False
        # Chernoff's bound on the tail of a Poisson count.
        surprise = self.evidence * math.log(self.evidence / self.allowed) - self.evidence + self.allowed
        return surprise > -math.log(_DOUBT)

    def factor(self) -> float:
        """What makes the default threshold keep its rate, if the tail beyond this level is exponential."""
        promised, measured = threshold(DEFAULT_FAR), math.log10(self.pairs / self.reached)
        points_per_decade = max(1, math.log(10) * self.overshoot / self.reached)
        return (self.level + points_per_decade * (promised - measured)) / promised


@dataclass
class SelfCheck:
    """`factor` multiplies the trait's thresholds. `pairs` of different subjects have been compared."""

    factor: float = 1
    pairs: int = 0
    newcomers: int = 0
    made_by: str = ""
    """The version of the templates that the counts are about."""
    levels: list[_Level] = field(default_factory=lambda: [_Level(level) for level in _LEVELS], repr=False)

    def for_version(self, made_by: str) -> "SelfCheck":
        """Another version's counts say nothing. Its factor stays, because thresholds never fall unasked."""
        return self if made_by == self.made_by else SelfCheck(self.factor, made_by=made_by)

    def wants_scores(self) -> bool:
        return self.newcomers < _MEASURE_ALL_UP_TO or self.newcomers % _THEN_ONE_IN == 0

    def add(self, scores: Sequence[float]) -> None:
        """Count a newcomer, with their score against each of the cohort if they were measured."""
        self.newcomers += 1
        # A left hand scores 0 against a right one, and would only thin the rate out.
        if scores := [score for score in scores if score > 0]:
            self.pairs += len(scores)
            for level in self.levels:
                level.add(scores)
        # The highest such level lies nearest to the thresholds.
        if exceeded := [level for level in self.levels if level.is_clearly_exceeded()]:
            needed = round(math.ceil(exceeded[-1].factor() / _FACTOR_STEP) * _FACTOR_STEP, 2)
            self.factor = max(self.factor, needed)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "SelfCheck":
        facts = json.loads(content)
        return cls(**facts | {"levels": [_Level(**level) for level in facts["levels"]]})


def read(transaction: Transaction, trait: str) -> SelfCheck:
    row = transaction.row(_OF_TRAIT, trait=trait)
    if row is None:
        return SelfCheck()
    content = transaction.open(self_checks, row)
    if content is None:
        raise Damaged(f"The gallery's check of its {trait} scores is damaged. Run `thenar repair`.")
    return SelfCheck.from_bytes(content)


def write(transaction: Transaction, trait: str, check: SelfCheck, earlier_factor: float) -> None:
    transaction.delete(self_checks, trait=trait)
    transaction.insert(self_checks, check.to_bytes(), trait=trait)
    if check.factor > earlier_factor:
        events.record(transaction, "raise-thresholds", None, outcome=f"{check.factor:g} times", trait=trait)
        logger.warning(
            "Different subjects look more alike in these %s images than the scores promise. To keep the false "
            "accept rate, thresholds are now %g times as high. `thenar calibrate` fits the scores to your sensor.",
            trait,
            check.factor,
        )
