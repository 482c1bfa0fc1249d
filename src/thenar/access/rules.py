"""Whether a match lets someone in. All policy is here, for verify and identify alike.

It runs alone and on the latest state, so that no attempt, removal or ban can slip in between.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from thenar.access import budgets, doors, locks
from thenar.access.answers import Reason
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.requests import Request
from thenar.errors import Damaged, GalleryError
from thenar.members import self_check, subjects
from thenar.scoring import decision
from thenar.storage import schema
from thenar.storage.transaction import Row, Transaction

_NEAR_MISS_RATE = 0.01
"""The chance that the log takes a stranger for a subject who nearly matched."""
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
    score: float = 0
    card: str | None = None
    detail: str | None = None
    slowed: bool = False
    resembles: str | None = None
    """Who an unrecognised hand most likely was. It is only for the log."""
    repeat: bool = False
    """Whether this request or visit was answered before, so that the door has already been told."""
    door_failed: bool = False


def judge(
    transaction: Transaction, request: Request, traits: Sequence[str], match: Match, limits: Limits
) -> Verdict:
    # A fused score has paid for its comparisons, and for each trait's raised thresholds.
    trait, comparisons = (None, 1) if request.several else (next(iter(traits), None), match.comparisons)
    needed = threshold(transaction, request, trait, comparisons, limits)
    disputed = match.disputed and match.score >= needed
    owner = _owner(transaction, match) if match.score >= needed and not disputed else None
    reason: Reason | None = "no_match"
    card, detail, fault = None, "traits_disagree" if disputed else None, match.fault
    try:
        if owner:
            reason, detail = _rights(transaction, request, owner)
            card = subjects.details(transaction, owner).card
    except Damaged as damage:
        reason, fault = "no_match", damage
    subject = match.subject if owner or fault else request.claim
    # Without a claim, a lock must not give away that a damaged record matched.
    lockable = request.claim or (subject if reason != "no_match" else None)
    caller = request.caller.id
    if lockable and caller and (wait := locks.seconds_left(transaction, lockable, caller)):
        return Verdict("locked", subject, needed, wait, fault)
    verdict = Verdict(reason, subject, needed, fault=fault, score=match.score, card=card, detail=detail)
    if request.claim or reason != "no_match":
        return verdict
    # A terminal that floods itself raises its own members' threshold, and is told to pause. A claim has its lock.
    slowed = caller is not None and budgets.failures(transaction, caller, limits) + 1 > limits.slow_after
    resembles = None if disputed else _near_miss(transaction, trait, comparisons, match)
    return replace(verdict, slowed=slowed, resembles=resembles)


def count(transaction: Transaction, request: Request, verdict: Verdict, limits: Limits) -> None:
    """What this verdict means for the next ones."""
    if verdict.reason is None and verdict.subject:
        locks.clear(transaction, verdict.subject)
    elif verdict.reason == "no_match" and request.caller.id:
        budgets.count_failure(transaction, request.caller.id, limits)
        if request.claim:
            locks.count_failure(transaction, request.claim, request.caller.id, limits)
    elif verdict.reason in ("replay", "not_live") and request.caller.id:
        budgets.count_failure(transaction, request.caller.id, limits)


def threshold(
    transaction: Transaction, request: Request, trait: str | None, comparisons: int, limits: Limits
) -> float:
    needed = decision.threshold(request.far, comparisons)
    if request.caller.id:
        needed -= math.log10(
            budgets.share_of_far(budgets.failures(transaction, request.caller.id, limits), limits)
        )
    return needed * _raised(transaction, trait)


def _raised(transaction: Transaction, trait: str | None) -> float:
    return self_check.read(transaction, trait).factor if trait else 1


def _owner(transaction: Transaction, match: Match) -> Row | None:
    """None if any of the samples has been removed since it matched."""
    rows = [transaction.row(_OWNER, name=match.subject, sample=sample) for sample in match.samples.values()]
    return rows[0] if rows and all(rows) else None


def _rights(transaction: Transaction, request: Request, subject: Row) -> tuple[Reason | None, str | None]:
    """What keeps out someone who has been recognised, and its detail. It is told only after a match."""
    last_day, held = subjects.last_day(transaction, subject), subjects.details(transaction, subject)
    door = doors.Door("") if request.caller.door is None else doors.require(transaction, request.caller.door)
    today = transaction.today()
    if last_day and last_day < today:
        return "expired", None
    bars = {
        "suspended": held.suspended,
        "not_yet_valid": today.isoformat() < (held.valid_from or ""),
        "wrong_group": not door.admits(held.groups),
        "outside_hours": not door.is_open(transaction.local(request.shown)),
    }
    detail = next((bar for bar, holds in bars.items() if holds), None)
    return "not_allowed" if detail else None, detail


def _near_miss(transaction: Transaction, trait: str | None, comparisons: int, match: Match) -> str | None:
    """Without this, a subject who keeps failing at a door that asks no name would leave no trace."""
    if not match.candidates:
        return None
    needed = decision.threshold(_NEAR_MISS_RATE, comparisons) * _raised(transaction, trait)
    name = match.candidates[0].subject
    return name if match.score >= needed and subjects.find(transaction, name) else None
