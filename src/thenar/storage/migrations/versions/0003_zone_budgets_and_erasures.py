"""A time zone, failures by terminal, what a restore must respect, and upkeep in short steps."""

import time

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, Text

from thenar.storage import names, zones
from thenar.storage.schema import EVERYWHERE, Serial, SortedText

revision = "0003"
down_revision = "0002"

# `repair` also logged a removal, of someone whom only a backup can bring back.
_ERASED = """
    SELECT subject, max(time) FROM log AS removal
    WHERE action = 'remove' AND subject IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM subjects WHERE name = removal.subject AND enrolled <= removal.time)
    AND NOT EXISTS (
        SELECT 1 FROM log WHERE subject = removal.subject AND id > removal.id
        AND action = 'repair' AND outcome = 'lost every sample, and must enrol again'
    )
    GROUP BY subject
"""
_LOCKED = """
    INSERT INTO locks (subject, caller, failures, time, seconds)
    SELECT name, :everywhere, in_a_row, :now, until - :now FROM failures WHERE kind = 'subject' AND until > :now
"""


def upgrade() -> None:
    op.add_column("gallery", Column("earlier_key_ids", Text))
    op.add_column("gallery", Column("zone", Text))
    op.add_column("methods", Column("arrival", Integer))
    op.alter_column("templates", "recipe", new_column_name="made_by")
    op.create_table(
        "locks",
        Column("subject", SortedText, primary_key=True),
        Column("caller", Text, primary_key=True),
        *(Column(name, Double, nullable=False) for name in ("failures", "time", "seconds")),
    )
    op.create_index("locks_by_time", "locks", ["time"])
    op.get_bind().execute(sa.text(_LOCKED), {"everywhere": EVERYWHERE, "now": time.time()})
    op.drop_table("failures")
    op.create_table(
        "budgets",
        Column("caller", Text, primary_key=True),
        *(Column(name, Double, nullable=False) for name in ("failures", "time")),
    )
    op.create_table(
        "self_checks", Column("trait", Text, primary_key=True), Column("sealed", LargeBinary, nullable=False)
    )
    op.create_table(
        "staged",
        Column("id", Serial, primary_key=True, autoincrement=False),
        Column("subject", SortedText),
        *(Column(name, Text) for name in ("trait", "digest", "made_by")),
        Column("spacer", Text, nullable=False),
        Column("sealed", LargeBinary),
    )
    op.create_table("health", Column("filler", LargeBinary, nullable=False))
    erasures = op.create_table(
        "erasures", Column("digest", Text, primary_key=True), Column("time", Double, primary_key=True)
    )

    connection = op.get_bind()
    if connection.scalar(sa.text("SELECT id FROM gallery")):
        connection.execute(sa.text("UPDATE gallery SET zone = :zone"), {"zone": zones.of_this_machine()})
    op.execute("UPDATE methods SET arrival = (SELECT min(id) FROM samples WHERE trait = methods.trait)")
    erased = connection.execute(sa.text(_ERASED)).all()
    op.bulk_insert(
        erasures,
        [
            {"digest": names.digest(str(name)), "time": when}
            for name, when in erased
            if isinstance(when, float)
        ],
    )
