"""Each cue as the default method uses it: a code from a region of a part, and how alike two codes are."""

from thenar.methods.evidence.protocols import Code, Cue, Searchable

__all__ = ["Code", "Cue", "Searchable"]
