"""What hides the names of those who were erased."""

from alembic import op
from sqlalchemy import Column, LargeBinary, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "salts", Column("id", Text, primary_key=True), Column("sealed", LargeBinary, nullable=False)
    )
