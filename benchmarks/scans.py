"""Large scans: the way from a file to a template, the time to enrol one, and the room that they take."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Figure, seconds
from thenar import Gallery, images, synthetic
from thenar.comparing.registry import get_method
from thenar.inputs import datasets

A4_AT_500_DPI = (4250, 5850)
REPEATS = 3
PASSPHRASE = "only for this benchmark"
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
        yield from _enrolling(folder, folder / "foot.jpg", "foot")
        yield from _room(folder, datasets.read(data / "foot-scans"), "foot")


def _enrolling(folder: Path, jpeg: Path, trait: str) -> Iterator[Figure]:
    """Over verifying the same image. Both include the wait for the disk."""
    with Image.open(jpeg) as scan:
        scan.save(folder / "scan.png", compress_level=1)
        scan.save(folder / "scan.tif")
        forms = {
            "JPEG": jpeg,
            "PNG": folder / "scan.png",
            "raw TIFF": folder / "scan.tif",
            "array": np.asarray(scan),
        }
    with Gallery(folder / "enrolling.db", key_file=folder / "key") as gallery:
        for form, image in forms.items():
            enrolling, verifying = [], []
            for _ in range(1 + REPEATS):
                start = time.perf_counter()
                gallery.enroll("member", image, trait=trait, dpi=500)
                enrolled = time.perf_counter()
                gallery.verify("member", image, dpi=500)
                enrolling.append(enrolled - start)
                verifying.append(time.perf_counter() - enrolled)
                gallery.remove("member")
            yield Figure(f"25 megapixels as {form}: enrolling", 1000 * min(enrolling[1:]), "ms")
            ratio = min(enrolling[1:]) / min(verifying[1:])
            yield Figure(f"25 megapixels as {form}: enrolling, over verifying", ratio, "times", at_most=1.3)


def _room(folder: Path, entries: list[datasets.Entry], trait: str) -> Iterator[Figure]:
    """Over the size of the files that were kept."""
    people: dict[str, list[Path]] = {}
    for entry in entries:
        people.setdefault(entry.subject, []).append(entry.path)
    with Gallery(folder / "room.db", key_file=folder / "key") as gallery:
        results = gallery.enroll_many(people, trait=trait)
        gallery.backup(folder / "room.backup", PASSPHRASE)
    left_out = {Path(each.image) for result in results for each in result.left_out}
    kept = [path for result in results if not result.refusal for path in people[result.subject]]
    sizes = [path.stat().st_size for path in kept if path not in left_out]
    for name, file in ("gallery", "room.db"), ("backup", "room.backup"):
        ratio = (folder / file).stat().st_size / sum(sizes)
        yield Figure(
            f"a {name} of {len(sizes)} JPEG scans, over the files' size", ratio, "times", at_most=1.5
        )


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
