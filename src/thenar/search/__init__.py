"""Find the best matches for a probe among many templates."""

from thenar.search.index import Index, rehearse
from thenar.search.placed import ShardLost

__all__ = ["Index", "ShardLost", "rehearse"]
