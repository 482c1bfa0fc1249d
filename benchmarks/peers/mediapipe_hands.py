"""Time MediaPipe Hands. It needs NumPy 1, so it runs as a program of its own.

It prints the seconds for each image: the best of as many warm runs as its first argument says.
"""

import json
import sys

import cv2
from mediapipe.python.solutions.hands import Hands
from timing import seconds

repeats, paths = int(sys.argv[1]), sys.argv[2:]
frames = [cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in paths]
with Hands(static_image_mode=True, max_num_hands=1) as hands:
    print(json.dumps(seconds(lambda: [hands.process(frame) for frame in frames], repeats) / len(frames)))
