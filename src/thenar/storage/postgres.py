"""A gallery on a PostgreSQL server."""

import time

import sqlalchemy as sa

from thenar.errors import GalleryError, Unavailable, UsageError, missing_extra
from thenar.storage.database import ENGINE_OPTIONS, PATIENCE_SECONDS, Database

_SILENT_SECONDS = 5
"""After this long without a word, a server counts as gone."""
_WRITERS_LOCK = int.from_bytes(b"thenar")


class Postgres(Database):
    _BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ"

    def __init__(self, text: str) -> None:
        bad = UsageError(
            "bad_gallery",
            "Write the URL as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for any other @.",
        )
        try:
            url = sa.make_url(text).set(drivername="postgresql+psycopg")
        except (sa.exc.ArgumentError, ValueError):
            raise bad from None
        if text.count("@") > 1:  # The rest of the password would pass for the host's name.
            raise bad
        self._passwords = [
            secret for secret in (url.password, *url.normalized_query.get("password", ())) if secret
        ]
        patience = {
            "connect_timeout": _SILENT_SECONDS,
            "keepalives_idle": _SILENT_SECONDS,
            "tcp_user_timeout": 1000 * _SILENT_SECONDS,
        }
        url = url.update_query_dict({name: str(n) for name, n in patience.items() if name not in url.query})
        try:
            engine = sa.create_engine(url, pool_pre_ping=True, **ENGINE_OPTIONS)
        except ImportError as error:
            raise missing_extra("PostgreSQL", "postgres") from error
        shown = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        where = {name: url.query[name] for name in ("host", "port", "dbname", "service") if name in url.query}
        place = sa.URL.create("postgresql", None, None, url.host, url.port, url.database, where)
        super().__init__(str(shown), str(place), engine)

    def prepare(self) -> None:
        """Whoever runs the server has made the database."""

    def settle(self, *, wipe: bool = False) -> None:
        """The server's write-ahead log and vacuuming are not a client's to control."""

    def tidy(self) -> None:
        """The server does it."""

    def _begin_writing(self, connection: sa.Connection, too_late: float) -> None:
        milliseconds = max(1, round(1000 * (too_late - time.monotonic())))
        connection.exec_driver_sql(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {milliseconds}; "
            # A replica that froze in mid-write must not hold the others up for good.
            f"SET LOCAL idle_in_transaction_session_timeout = '{10 * PATIENCE_SECONDS:g}s'"
        )
        # One lock for all writers makes the change counter rise in the order of their commits.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")

    def _explained(self, error: BaseException | None) -> GalleryError:
        cause = str(error).partition("\n")[0]
        for password in self._passwords:
            cause = cause.replace(password, "***")
        return Unavailable(f"Cannot use the gallery {self.location}: {cause}.")
