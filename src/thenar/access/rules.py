"""The third stage: whether a match lets someone in. All policy is here, for verify and identify alike.

It runs alone and on the latest state, so that no attempt, removal or ban can slip in between.
"""

import math
from dataclasses import dataclass

import sqlalchemy as sa

from thenar.access import budgets, locks
from thenar.access.answers import Reason
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.requests import Request
from thenar.errors import Damaged, GalleryError
from thenar.members import self_check, subjects
from thenar.scoring import decision
from thenar.storage import schema
from thenar.storage.transaction import Row, Transaction

_OWNER = sa.select(schema.subjects).where(
    schema.subjects.c.name == sa.bindparam("name"),
    sa.exists().where(schema.templates.c.id == sa.bindparam("sample")),
)


@dataclass(frozen=True)
class Verdict:
    """No `reason` means accepted. `subject` is who was claimed or recognised."""

    reason: Reason | None
    subject: str | None
    threshold: float
    locked_seconds: int = 0
    fault: GalleryError | None = None


def judge(
    transaction: Transaction, request: Request, trait: str | None, match: Match, limits: Limits
) -> Verdict:
    needed = _threshold(transaction, request, trait, match.comparisons, limits)
    # The sample may have been removed since it matched.
    owner = (
        transaction.row(_OWNER, name=match.subject, sample=match.sample) if match.score >= needed else None
    )
    try:
        reason, fault = _rights(transaction, owner) if owner else "no_match", match.fault
    except Damaged as damage:
        reason, fault = "no_match", damage
    subject = match.subject if owner or fault else request.claim
    # Without a claim, a lock must not give away that a damaged record matched.
    lockable = request.claim or (subject if reason != "no_match" else None)
    if (
        lockable
        and request.caller.id
        and (wait := locks.seconds_left(transaction, lockable, request.caller.id))
    ):
        return Verdict("locked", subject, needed, wait, fault)
    return Verdict(reason, subject, needed, fault=fault)


def count(transaction: Transaction, request: Request, verdict: Verdict, limits: Limits) -> None:
    """What this verdict means for the next ones."""
    if verdict.reason is None and verdict.subject:
        locks.clear(transaction, verdict.subject)
    elif verdict.reason == "no_match" and request.caller.id:
        budgets.count_failure(transaction, request.caller.id, limits)
        if request.claim:
            locks.count_failure(transaction, request.claim, request.caller.id, limits)


def is_slowed(transaction: Transaction, request: Request, verdict: Verdict, limits: Limits) -> bool:
    """A terminal that floods itself raises its own members' threshold, and is told to pause. A claim has its lock."""
    if verdict.reason != "no_match" or request.claim or not request.caller.id:
        return False
    return budgets.failures(transaction, request.caller.id, limits) > limits.slow_after


def _threshold(
    transaction: Transaction, request: Request, trait: str | None, comparisons: int, limits: Limits
) -> float:
    needed = decision.threshold(request.far, comparisons)
    if request.caller.id:
        needed -= math.log10(
            budgets.share_of_far(budgets.failures(transaction, request.caller.id, limits), limits)
        )
    return needed * (self_check.read(transaction, trait).factor if trait else 1)


def _rights(transaction: Transaction, subject: Row) -> Reason | None:
    """What keeps out someone who has been recognised. These reasons are told only after a match."""
    last_day = subjects.last_day(transaction, subject)
    return "expired" if last_day and last_day < transaction.today() else None
