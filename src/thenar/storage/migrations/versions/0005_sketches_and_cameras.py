"""What replays are known by, and which terminals are camera doors."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, LargeBinary, Text

from thenar.storage.schema import Serial

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sketches",
        Column("id", Serial, primary_key=True),
        Column("sample", BigInteger, nullable=False),
        Column("time", Double, nullable=False),
        Column("spacer", Text, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("sketches_by_sample", "sketches", ["sample"])
    op.create_index("sketches_by_time", "sketches", ["time"])
    op.create_table(
        "cameras",
        Column("caller", Text, primary_key=True),
        Column("actor", Text, nullable=False),
        Column("door", Text),
        Column("seen", Double, nullable=False),
        Column("faults", Text, nullable=False),
    )
