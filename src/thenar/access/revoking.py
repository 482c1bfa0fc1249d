"""The end of an API key, whether it is revoked by itself or goes with its door."""

from thenar.access.callers import Caller
from thenar.storage.schema import api_keys, cameras
from thenar.storage.transaction import Row, Transaction


def revoke(transaction: Transaction, key: Row) -> None:
    """Its camera is forgotten too, or monitoring would report that one as silent for ever."""
    transaction.reseal(api_keys, key, transaction.open(api_keys, key) or b"", revoked=1)
    transaction.delete(cameras, caller=Caller.with_key(key["id"], key["name"], key["role"]).id)
