"""The scores among subjects that `self_check` counts."""

from collections.abc import Sequence

import sqlalchemy as sa

from thenar.members import references, self_check
from thenar.members.methods import made_by
from thenar.members.self_check import COHORT, SelfCheck
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.storage.schema import templates
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction

_SURVEYED = 2 * COHORT
_LATEST = (
    sa.select(templates.c.id, templates.c.subject)
    .filter_by(trait=sa.bindparam("trait"))
    .order_by(templates.c.change.desc())
    .limit(sa.bindparam("rows", type_=sa.Integer))
)


def scores_of_newcomer(store: Store, method: Method, newcomer: Template) -> list[float]:
    """Empty if the check can do without this one."""
    with store.reading() as transaction:
        wanted = self_check.read(transaction, method.trait).for_version(made_by(method)).wants_scores()
        cohort = _latest(transaction, method, COHORT) if wanted else []
    return _scores(method, cohort, newcomer)


def count_newcomer(transaction: Transaction, method: Method, scores: Sequence[float]) -> None:
    check = self_check.read(transaction, method.trait).for_version(made_by(method))
    earlier = check.factor
    check.add(scores)
    self_check.write(transaction, method.trait, check, earlier)


def survey(store: Store, method: Method, *, afresh: bool = False) -> None:
    """Measure those who are enrolled already, unless that is done. Only `afresh` may lower the thresholds."""
    with store.reading() as transaction:
        if not afresh and self_check.read(transaction, method.trait).made_by == made_by(method):
            return
        enrolled = _latest(transaction, method, _SURVEYED)[::-1]
    check = SelfCheck(made_by=made_by(method))
    for place, newcomer in enumerate(enrolled):
        check.add(_scores(method, enrolled[max(0, place - COHORT) : place], newcomer))
    with store.writing() as transaction:
        earlier = 1 if afresh else self_check.read(transaction, method.trait).factor
        check.factor = max(check.factor, earlier)
        self_check.write(transaction, method.trait, check, earlier)


def _latest(transaction: Transaction, method: Method, count: int) -> list[Template]:
    """One template each of the subjects who came last, and so share a newcomer's sensor. Newest first."""
    rows = transaction.rows(_LATEST, trait=method.trait, rows=count * references.MAX_REFERENCES)
    chosen = list({row["subject"]: row["id"] for row in rows}.values())[:count]
    current = [
        row
        for row in transaction.rows(references.TEMPLATES_BY_ID, ids=chosen)
        if row["made_by"] == made_by(method)
    ]
    opened = (transaction.open(templates, row) for row in sorted(current, key=lambda row: -row["id"]))
    return [Template.from_bytes(content) for content in opened if content]


def _scores(method: Method, cohort: list[Template], newcomer: Template) -> list[float]:
    return method.rated(method.compare(cohort, [newcomer])[:, 0]).tolist() if cohort else []
