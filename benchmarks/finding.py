"""Finding a hand and making its template, beside MediaPipe Hands, on one core."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from benchmarks.harness import Figure, run_peer, seconds
from thenar import images
from thenar.anatomy.hands import read_hand
from thenar.comparing.registry import get_method
from thenar.inputs import datasets

REPEATS = 3


def run(data: Path) -> Iterator[Figure]:
    frames, photos, crops = (
        [entry.path for entry in datasets.read(data / name)]
        for name in ("hand-webcam", "hand-booth", "palm-crops")
    )
    cv2.setNumThreads(1)
    # MediaPipe starts threads of its own, and inherits this.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield from _finding(frames)
        yield from _file_to_template(photos[::4], crops[::4])
    finally:
        os.sched_setaffinity(0, cores)


def _finding(paths: Sequence[Path]) -> Iterator[Figure]:
    frames = [images.load(path) for path in paths]
    peer = _mediapipe(paths)
    ours = seconds(lambda: [read_hand(frame) for frame in frames], REPEATS) / len(frames)
    yield Figure("hand-webcam: MediaPipe Hands, landmarks", 1000 * peer, "ms")
    yield Figure("hand-webcam: landmarks, outline, regions and quality", 1000 * ours, "ms")
    yield Figure("hand-webcam: that, of MediaPipe's time", ours / peer, "times", at_most=0.5)


def _file_to_template(photos: Sequence[Path], crops: Sequence[Path]) -> Iterator[Figure]:
    peer, photo, crop = _mediapipe(photos), _extraction("hand", photos), _extraction("palm-crop", crops)
    yield Figure("hand-booth: MediaPipe Hands, landmarks of a decoded photo", 1000 * peer, "ms")
    yield Figure("palm-crops: file to template", 1000 * crop, "ms")
    yield Figure("hand-booth: file to template", 1000 * photo, "ms")
    yield Figure("hand-booth: that, of a palm crop's time", photo / crop, "times", at_most=12)
    yield Figure("hand-booth: that, of MediaPipe's time", photo / peer, "times", at_most=2)


def _mediapipe(paths: Sequence[Path]) -> float:
    return float(run_peer("mediapipe_hands", ["mediapipe==0.10.21"], REPEATS, *paths))


def _extraction(trait: str, paths: Sequence[Path]) -> float:
    method = get_method(trait)
    return seconds(lambda: [method.extract(images.load(path)) for path in paths], REPEATS) / len(paths)
