"""The end of an API key: by itself, with its door, in a restore or in a repair."""

from thenar.storage.schema import api_keys, cameras
from thenar.storage.transaction import Row, Transaction


def caller_id(key_id: str) -> str:
    """What the column `caller` of other tables knows a key by."""
    return f"key {key_id}"


def revoke(transaction: Transaction, key: Row) -> None:
    """Its camera is forgotten too, or monitoring would report that one as silent for ever."""
    transaction.reseal(api_keys, key, transaction.open(api_keys, key) or b"", revoked=1)
    transaction.delete(cameras, caller=caller_id(key["id"]))
