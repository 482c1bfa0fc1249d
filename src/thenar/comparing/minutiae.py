"""Compare fingerprints that come as other software's minutiae files, or as images."""

import dataclasses
from pathlib import Path

from thenar import images
from thenar.comparing import comparison, registry
from thenar.comparing.comparison import Comparison
from thenar.cues import ridges
from thenar.cues.ridges import exchange, formats
from thenar.cues.ridges.formats import Record
from thenar.errors import ThenarError, UnusableImage, UsageError
from thenar.scoring import decision

ISO_SUFFIXES = (".iso", ".ist", ".fmr")
SUFFIXES = (".xyt", *ISO_SUFFIXES)
_MAX_BYTES = 1 << 20
_LEAST_DPI, _MOST_DPI = 100, 5000


def compare(a: str | bytes, b: str | bytes, *, far: float, dpi: float | None) -> Comparison:
    """Every pair of two records' views is a chance for an impostor, and raises the threshold."""
    if not any(map(_is_minutiae_file, (a, b))):
        return comparison.compare(a, b, trait="finger", far=far, dpi=dpi)
    method, codes = registry.get_method("finger"), []
    for source in a, b:
        try:
            views = _from_file(str(source), dpi) if _is_minutiae_file(source) else [from_image(source, dpi)]
            codes.append(exchange.from_views(views, ridges.FINGER))
        except ThenarError as error:
            raise error.about(source if isinstance(source, str) else "-") from error
    assert method.calibration is not None
    scores = method.calibration.score(ridges.compare(codes[0], codes[1], ridges.FINGER))
    score, needed = float(scores.max()), decision.threshold(far, scores.size)
    return Comparison(score, score >= needed, needed, comparison.extrapolated(method, needed))


def _is_minutiae_file(source: str | bytes) -> bool:
    return isinstance(source, str) and Path(source).suffix.lower() in SUFFIXES


def _from_file(name: str, dpi: float | None) -> list[Record]:

    if dpi is not None and not _LEAST_DPI <= dpi <= _MOST_DPI:
        raise UsageError(
            "bad_dpi", f"Minutiae have a resolution between {_LEAST_DPI} and {_MOST_DPI:,} dpi, not {dpi}."
        )
    with Path(name).open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise UsageError("bad_minutiae", "The file is over 1 MB, far too large for minutiae.")
    views = formats.read_iso(data) if name.lower().endswith(ISO_SUFFIXES) else [formats.read_xyt(data)]
    return [dataclasses.replace(view, dpi=dpi or view.dpi) for view in views]


def from_image(source: str | bytes, dpi: float | None) -> Record:

    sample = images.load(source, dpi)
    code = ridges.encode(sample.grey(), None, ridges.FINGER)
    if code is None:
        raise UnusableImage("no_ridges", "The image shows no fingerprint ridges. Capture at 300 dpi or more.")
    return exchange.to_record(code, sample.pixels.shape, sample.dpi)
