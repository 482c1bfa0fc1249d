"""Finding a hand in webcam frames, beside MediaPipe Hands, on one core."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.harness import Figure, run_peer, seconds
from thenar import images
from thenar.anatomy.hands import read_hand
from thenar.inputs import datasets

REPEATS = 3


def run(data: Path) -> Iterator[Figure]:
    paths = [entry.path for entry in datasets.read(data / "hand-webcam")]
    frames = [images.load(path) for path in paths]
    cv2.setNumThreads(1)
    # MediaPipe starts threads of its own, and inherits this.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        peer = run_peer("mediapipe_hands", ["mediapipe==0.10.21"], REPEATS, *paths)
        ours = seconds(lambda: [read_hand(frame) for frame in frames], REPEATS) / len(frames)
    finally:
        os.sched_setaffinity(0, cores)
    yield Figure("MediaPipe Hands: landmarks", 1000 * peer, "ms")
    yield Figure("Thenar: landmarks, outline, regions and quality", 1000 * ours, "ms")
    yield Figure("Thenar, of MediaPipe's time", ours / peer, "times", at_most=0.5)
