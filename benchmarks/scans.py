"""Large scans, from the file onwards, against the time that decoding the JPEG takes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.harness import Figure, seconds
from thenar import Gallery, images, synthetic
from thenar.comparing.registry import get_method
from thenar.inputs import datasets

A4_AT_500_DPI = (4250, 5850)
# The high-water mark that `resource` reports would include this process's, which a child inherits.
PEAK = """import sys, thenar.images, thenar.comparing.registry
thenar.comparing.registry.get_method(sys.argv[1]).extract(thenar.images.load(sys.argv[2]))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""


def run(data: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for trait in ("hand", "foot"):
            path = folder / f"{trait}.jpg"
            with Image.open(datasets.read(data / f"{trait}-scans")[0].path) as scan:
                scan.resize(A4_AT_500_DPI, Image.Resampling.BICUBIC).save(path, quality=90, dpi=(500, 500))
            yield from _to_template(f"real {trait}, enlarged", trait, path)
        shots = [folder / f"{shot}.jpg" for shot in range(2)]
        for shot, path in enumerate(shots):
            Image.fromarray(synthetic.capture("hand", 3, shot, dpi=500).pixels).save(
                path, quality=90, dpi=(500, 500)
            )
        yield from _to_template("generated hand with ridges", "hand", shots[0])
        with Gallery(folder / "gallery.db", key_file=folder / "key") as gallery:
            gallery.enroll("member-3", shots[:1], trait="hand")
            ratio = seconds(lambda: gallery.verify("member-3", shots[1:])) / _decoding(shots[1])
        yield Figure("generated hand with ridges: file to decision", ratio, "times", at_most=5)


def _to_template(name: str, trait: str, path: Path) -> Iterator[Figure]:
    method, decoding = get_method(trait), _decoding(path)
    yield Figure(f"{name}: decoding", 1000 * decoding, "ms")
    ratio = seconds(lambda: method.extract(images.load(path))) / decoding
    yield Figure(f"{name}: file to template", ratio, "times", at_most=3)
    peak = subprocess.run(
        [sys.executable, "-c", PEAK, trait, path], stdout=subprocess.PIPE, check=True
    ).stdout
    yield Figure(f"{name}: peak memory of the whole process", int(peak) / 1024, "MB", at_most=500)


def _decoding(path: Path) -> float:
    def decode() -> None:
        with Image.open(path) as picture:
            picture.load()

    return seconds(decode)
