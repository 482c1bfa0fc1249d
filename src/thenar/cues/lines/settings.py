"""The geometry of a line code, and what a trait may tune."""

from dataclasses import dataclass
from typing import NamedTuple

CELL = 3.2
"""Patch pixels per cell of the fine grid. The coarse grid has cells of twice that."""
BLOCK = 8
"""Fine cells along a block, the piece of skin that is taken to move as one."""
CHANNELS = 14
"""Sign bits per cell: two frequency bands, seven angular harmonics each."""
VISIBLE = 0x8000
"""The bit of a cell that says it counts: it lies on skin and, on the fine grid, on no plain line."""
REDUNDANCY, DOUBT, CORNERS, HEADER = 0, 1, 2, 8
"""Where the words before the cells of a code lie, and how many they are."""


class Dirt(NamedTuple):
    """How far to distrust blocks that lie at the same place on the sensor."""

    discount: float = 0.0
    """The share of their gain that they always lose."""
    reach: float = 0.0
    """In fine cells: how far they may have moved before the discount has faded. A smudge has no sharp place."""
    coarse_agreement: float = 0.0
    """Per bit: their agreement on the coarse grid counts only beyond this."""
    trust: float = 0.65
    """How much agreement on the fine grid each unit of that vouches for."""


_USUAL_DIRT = Dirt()


@dataclass(frozen=True)
class Settings:
    blocks: tuple[int, int] = (5, 5)
    """Rows and columns of blocks."""
    wavelengths: tuple[float, float, float] = (10, 17, 30)
    """Band centres in patch pixels. The fine grid holds the first two, the coarse grid the last two."""
    lighting: float = 3.47
    """A Gaussian's sigma, in steps of four patch pixels. Slower changes of brightness are taken for lighting."""
    plain_share: float = 0.28
    """Of the fine grid's cells of skin: how many are left out for showing one plain line."""
    doubt_of_plainness: float = 0
    """Per unit of mean coherence, in natural-log units: how much more a patch of plainer lines agrees by chance."""
    usual_plainness: float = 0.5
    """The mean coherence at which that doubt is none."""
    most_redundancy: float = 2.2
    """What plain skin stays below. A more redundant code shows a regular pattern, and is doubted for it."""
    reach: int = 3
    """The largest shift searched, in coarse cells."""
    poses: tuple[tuple[float, float], ...] = ((0, 1), (-7, 1), (7, 1))
    """Each turn (degrees) and scale that the coarse search tries."""
    guesses: int = 1
    """How many distinct coarse poses are refined."""
    short_reach: int = 1
    """The largest shift that a scan of short codes tries, in coarse cells."""
    short_margin: int = 2
    """Coarse cells along each edge that a short code leaves out, since they are often off the skin."""
    short_depth: float = 0.002
    """The share of all strangers whose short codes may lie nearer than a mate's."""
    dirt: Dirt = _USUAL_DIRT
    stiffness: int = 14
    """What a block pays, in bits, per squared cell that it strays from the fitted pose."""
    halved: bool = False
    """Whether the patch is cut at half the size, which still holds every band and is quicker to encode.
    Lengths in patch pixels remain those of the full size."""

    @property
    def cells(self) -> tuple[int, int]:
        return self.blocks[0] * BLOCK, self.blocks[1] * BLOCK

    @property
    def cell(self) -> float:
        """The side of a fine cell in the patch as it is cut."""
        return CELL / 2 if self.halved else CELL

    @property
    def patch(self) -> tuple[int, int]:
        """The height and width in pixels of the patch to encode."""
        return round(self.cells[0] * self.cell), round(self.cells[1] * self.cell)
