"""Release 0.2.0's index, on its own benchmark's distractors: seconds for each template that it holds.

Its shards cost the same each, so a few of them tell the time of a million.
"""

import json
import sys
import time
from itertools import islice
from pathlib import Path

from benchmarks import search
from thenar.methods.default import Default

SIZE, STRANGERS, IMAGES = 4 * 16_384, 12, 80

trait, folder = sys.argv[1:]
method, paths = Default(trait), [entry.path for entry in search.datasets.read(Path(folder))]
strangers = search._usable(search.batch.extract_all(method, paths[:STRANGERS]))
others = search._usable(
    search.batch.extract_all(method, search._mirrored(paths[2 * STRANGERS :][-IMAGES:], trait))
)
index = search.Index(method)
index.add(enumerate(islice(search._distractors(method, others), SIZE)))
index.search(strangers[0], 1)
start = time.perf_counter()
for stranger in strangers:
    index.search(stranger, 1)
print(json.dumps((time.perf_counter() - start) / len(strangers) / SIZE))
