"""Seconds that release 0.2.0 takes to load the index of a gallery."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.gallery import _fill
from thenar import Gallery, images
from thenar.methods.default import Default

trait, image, size = sys.argv[1:]
template = Default(trait).extract(images.load(image)).to_bytes()
with tempfile.TemporaryDirectory() as folder:
    for count in (2000, int(size)):  # The first compiles the kernels.
        with Gallery(Path(folder) / f"{count}.db", key_file=Path(folder) / "keys") as gallery:
            _fill(gallery, trait, [template], count)
            start = time.perf_counter()
            gallery.warm()
            taken = time.perf_counter() - start
print(taken)
