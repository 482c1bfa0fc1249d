"""The line engine beside bob.bio.vein, on one core."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.harness import Figure, run_peer, seconds
from thenar import images
from thenar.comparing.registry import get_method
from thenar.inputs import datasets

BOB = ["bob.bio.vein==5.0.1", "scikit-learn==1.5.*", "setuptools<80"]


def run(data: Path) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    peer_extraction, peer_comparison = run_peer(
        "bob_vein", BOB, *(entry.path for entry in datasets.read(data / "vein-crops")[::40])
    )
    yield Figure("bob.bio.vein: extraction", 1000 * peer_extraction, "ms")
    yield Figure("bob.bio.vein: comparisons", 1 / peer_comparison, "/s")
    for trait, times in (("vein-crop", 40), ("palm-crop", 80)):
        extraction, comparison = _ours(
            trait, [entry.path for entry in datasets.read(data / f"{trait}s")[::4][:200]]
        )
        yield Figure(f"{trait}: extraction", 1000 * extraction, "ms")
        yield Figure(f"{trait}: comparisons", 1 / comparison, "/s")
        yield Figure(
            f"{trait}: extraction, as fast as the peer", peer_extraction / extraction, "times", at_least=40
        )
        yield Figure(
            f"{trait}: comparison, as fast as the peer", peer_comparison / comparison, "times", at_least=times
        )


def _ours(trait: str, paths: list[Path]) -> tuple[float, float]:
    method, samples = get_method(trait), [images.load(path) for path in paths]
    templates = [method.extract(sample) for sample in samples]
    references, probes = templates[::2], templates[1::2]
    return (
        seconds(lambda: [method.extract(sample) for sample in samples], 3) / len(samples),
        seconds(lambda: method.compare(references, probes)) / len(references) / len(probes),
    )
