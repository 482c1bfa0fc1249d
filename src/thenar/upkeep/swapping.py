"""The moment of a restore at which the subjects change. Finding what differs takes long, so it comes first."""

import sqlalchemy as sa

from thenar.errors import Unavailable
from thenar.members import references
from thenar.storage import events, names, schema
from thenar.storage.schema import samples, staged, templates
from thenar.storage.transaction import Row, Transaction, identity, pages
from thenar.upkeep import staging
from thenar.upkeep.plans import Plan


class Swap:
    """The differences between a plan and the gallery, as one transaction sees it."""

    def __init__(self, transaction: Transaction, plan: Plan) -> None:
        self.plan = plan
        self._changes = transaction.changes
        self._last_event = events.last(transaction)

        wanted = plan.samples.keys()
        stored = {identity(samples, row): row for row in transaction.rows(staging.SAMPLES)}
        if not wanted <= stored.keys():
            raise _disturbed()
        self._leaving = [row["id"] for each, row in stored.items() if row["owned"] and each not in wanted]
        self._arriving = [stored[each]["id"] for each in wanted if not stored[each]["owned"]]
        self._orphans = [row["id"] for row in transaction.rows(references.ORPHANS)]

        self._new_rows: dict[str, tuple[Row, bytes]] = dict(plan.subjects)
        self._old_rows: list[str] = []
        for own in transaction.scan(schema.subjects):
            row, content = plan.subjects.get(own["name"], ({}, b""))
            if row and row.items() <= own.items() and transaction.open(schema.subjects, own) == content:
                del self._new_rows[own["name"]]
            else:
                self._old_rows.append(own["name"])

    def is_current(self, transaction: Transaction) -> bool:
        """Whether nothing but visits has happened since."""
        return transaction.changes == self._changes and events.only_visits_since(
            transaction, self._last_event
        )

    def apply(self, transaction: Transaction) -> None:
        ready = transaction.rows(sa.select(staged.c.id).where(staged.c.made_by.is_not(None)))
        if set(self._arriving) - {row["id"] for row in ready}:
            raise _disturbed()
        transaction.next_change()
        events.rename_all(transaction, self.plan.renamed)
        for numbers in pages(self._orphans):
            references.drop_templates(transaction, templates.c.id.in_(numbers))
        for numbers in pages(self._leaving):
            staging.withdraw(transaction, numbers)
        for numbers in pages(self._arriving):
            staging.publish(transaction, numbers)
        for table, column in ((schema.subjects, "name"), (schema.locks, "subject")):
            if gone := [{"gone": name} for name in self._old_rows]:
                transaction.connection.execute(
                    table.delete().where(table.c[column] == sa.bindparam("gone")), gone
                )
        rows = [
            transaction.seal(schema.subjects, {**row, "folded": names.folded(name)}, content)
            for name, (row, content) in self._new_rows.items()
        ]
        if rows:
            transaction.connection.execute(schema.subjects.insert(), rows)


def _disturbed() -> Unavailable:
    return Unavailable("Another restore, a repair or a removal got in the way. Run the restore again.")
