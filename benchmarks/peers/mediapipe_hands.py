"""Time MediaPipe Hands. It needs NumPy 1, so it runs as a program of its own.

It prints the seconds for each image: the best of as many warm runs as its first argument says.
"""

import json
import sys
import time

import cv2
from mediapipe.python.solutions.hands import Hands

repeats, paths = int(sys.argv[1]), sys.argv[2:]
frames = [cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in paths]
times = []
with Hands(static_image_mode=True, max_num_hands=1) as hands:
    for _ in range(1 + repeats):
        start = time.perf_counter()
        for frame in frames:
            hands.process(frame)
        times.append(time.perf_counter() - start)
print(json.dumps(min(times[1:]) / len(frames)))
