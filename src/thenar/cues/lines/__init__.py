"""The line engine: veins, palm creases, finger creases and sole creases, as one problem at different scales."""

from thenar.cues.lines.clarity import Clarity, clarity
from thenar.cues.lines.encoding import WHOLE_IMAGE, LineCode, encode, enhance, redundancy
from thenar.cues.lines.matching import compare, pair_blocks
from thenar.cues.lines.settings import Dirt, Settings
from thenar.cues.lines.shortening import query, short_codes

__all__ = [
    "WHOLE_IMAGE",
    "Clarity",
    "Dirt",
    "LineCode",
    "Settings",
    "clarity",
    "compare",
    "encode",
    "enhance",
    "pair_blocks",
    "query",
    "redundancy",
    "short_codes",
]
