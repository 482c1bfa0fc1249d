"""The tables of the first release."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text

from thenar.storage.schema import Serial, SortedText

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("gallery", *_key(id=Text), *_required(key_id=Text, changes=BigInteger))
    op.create_table("methods", *_key(trait=Text), *_required(method=Text, change=BigInteger), _sealed())
    op.create_table(
        "subjects",
        *_key(name=SortedText),
        *_required(folded=SortedText, enrolled=Double),
        Column("valid_until", Text),
        _sealed(),
    )
    op.create_table(
        "samples",
        *_key(id=Serial),
        *_required(subject=SortedText, trait=Text, digest=Text, spacer=Text),
        _sealed(),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "templates",
        Column("id", Serial, primary_key=True, autoincrement=False),
        *_required(subject=SortedText, trait=Text, digest=Text, recipe=Text, change=BigInteger, spacer=Text),
        _sealed(),
    )
    op.create_table(
        "removals", Column("id", Serial, primary_key=True, autoincrement=False), *_required(change=BigInteger)
    )
    op.create_table(
        "api_keys",
        *_key(id=Text),
        *_required(name=Text, role=Text, digest=Text, created=Double, revoked=Integer),
        _sealed(),
    )
    op.create_table("failures", *_key(kind=Text, name=SortedText), *_required(in_a_row=Integer, until=Double))
    op.create_table(
        "log",
        *_key(id=Serial),
        *_required(time=Double, action=Text, outcome=Text, actor=Text),
        Column("subject", SortedText),
        *(Column(name, Text) for name in ("trait", "request", "fingerprint")),
        sqlite_autoincrement=True,
    )
    op.create_index("subjects_in_order", "subjects", ["folded", "name"])
    op.create_index("samples_by_subject", "samples", ["subject", "trait", "digest"], unique=True)
    op.create_index("templates_by_subject", "templates", ["subject", "trait"])
    op.create_index("templates_by_change", "templates", ["trait", "change"])
    op.create_index("removals_by_change", "removals", ["change"])
    op.create_index("api_keys_by_digest", "api_keys", ["digest"], unique=True)
    op.create_index("log_by_subject", "log", ["subject", "id"])
    op.create_index("log_by_request", "log", ["request"], unique=True)


def _key(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True) for name, kind in types.items()]


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _sealed() -> Column[bytes]:
    return Column("sealed", LargeBinary, nullable=False)
