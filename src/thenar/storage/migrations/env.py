"""Alembic runs this inside a transaction that the gallery has opened and will commit."""

from alembic import context

from thenar.storage.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
