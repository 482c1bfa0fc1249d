"""Doors, samples' dates, a log that says where and why, and names that are found without their accents."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, Text

from thenar.storage import names
from thenar.storage.schema import SortedText

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "doors", Column("name", SortedText, primary_key=True), Column("sealed", LargeBinary, nullable=False)
    )
    op.add_column("gallery", Column("log_days", Integer))
    op.add_column("samples", Column("added", Double))
    for name, kind in {"door": Text, "detail": Text, "score": Double, "threshold": Double}.items():
        op.add_column("log", Column(name, kind))
    op.execute(
        "UPDATE log SET detail = outcome, outcome = 'done' WHERE action IN ('create-key', 'revoke-key')"
    )
    op.create_index("log_by_time", "log", ["time"])
    op.create_index("log_by_door", "log", ["door", "id"])
    op.create_index("log_by_outcome", "log", ["outcome", "id"])

    connection = op.get_bind()
    refolded = [
        {"name": name, "folded": names.folded(name)}
        for name, folded in connection.execute(sa.text("SELECT name, folded FROM subjects"))
        if isinstance(name, str) and folded != names.folded(name)
    ]
    if refolded:
        connection.execute(sa.text("UPDATE subjects SET folded = :folded WHERE name = :name"), refolded)
