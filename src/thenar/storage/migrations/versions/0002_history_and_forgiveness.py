"""Marks that tell a rollback from progress, and failures that are forgiven with time."""

from alembic import op
from sqlalchemy import Column, Double, Text

from thenar.storage.schema import Serial

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "history",
        Column("change", Serial, primary_key=True, autoincrement=False),
        Column("mark", Text, nullable=False),
    )
    op.execute("INSERT INTO history (change, mark) SELECT changes, key_id FROM gallery")
    op.add_column("failures", Column("forgiven", Double))
