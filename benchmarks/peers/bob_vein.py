"""bob.bio.vein on one core. It is GPL and needs its own environment, so it runs as a program of its own.

It takes how many images of each side to time, how often, and then as many references as probes.
"""

import json
import sys

import numpy as np
from bob.bio.vein.algorithm import MiuraMatch
from bob.bio.vein.extractor import MaximumCurvature
from PIL import Image
from timing import seconds

# The size and settings that gave it the fewest errors on `vein-crops`.
extractor, matcher = MaximumCurvature(sigma=3.2), MiuraMatch(ch=18, cw=18)
crops = [np.array(Image.open(path).resize((128, 128), Image.Resampling.BOX), float) for path in sys.argv[3:]]
timed, repeats = map(int, sys.argv[1:3])


def extract(some):
    return [extractor((crop, np.ones(crop.shape, bool))) for crop in some]


def compare(references, probes):
    return [[float(np.max(matcher.score(reference, probe))) for probe in probes] for reference in references]


references, probes = extract(crops[: len(crops) // 2]), extract(crops[len(crops) // 2 :])
extraction = seconds(lambda: extract(crops[:timed]), repeats) / timed
comparison = seconds(lambda: compare(references[:timed], probes[:timed]), repeats) / timed**2
print(json.dumps([extraction, comparison, compare(references, probes)]))
