"""Run the benchmarks named on the command line, or all: `THENAR_DATA=FOLDER make bench ONLY=lines`.

A benchmark is a module whose `run(data)` yields figures. The exit status is 1 if a figure misses its target
or a benchmark fails. The others still run.
"""

import importlib
import os
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure

Benchmark = Callable[[], Iterable[Figure]]


def report(benchmarks: Mapping[str, Benchmark]) -> int:
    """Prints each figure as it comes and the misses at the end. Returns the exit status."""
    misses = [f"{name}: {miss}" for name, run in benchmarks.items() for miss in _misses(name, run)]
    print(
        "\n  ".join([f"\nMissed or failed: {len(misses)}", *misses]) if misses else "\nEvery target is met."
    )
    return 1 if misses else 0


def _misses(name: str, run: Benchmark) -> Iterator[str]:
    print(name, flush=True)
    start = time.perf_counter()
    try:
        for figure in run():
            print(f"  {figure}", flush=True)
            if figure.missed:
                yield str(figure)
    except Exception as error:
        traceback.print_exc()
        yield f"failed with {error!r}"
    print(f"  ({name} took {time.perf_counter() - start:.0f} s)", flush=True)


def _figures(name: str, data: Path) -> Iterable[Figure]:
    return importlib.import_module(f"benchmarks.{name}").run(data)


if __name__ == "__main__":
    if "THENAR_DATA" not in os.environ:
        sys.exit("Set THENAR_DATA to the folder of real image sets.")
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if module.name not in ("__main__", "harness")]
    if unknown := [name for name in sys.argv[1:] if name not in known]:
        sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(known)}.")
    data = Path(os.environ["THENAR_DATA"])
    sys.exit(report({name: partial(_figures, name, data) for name in sys.argv[1:] or known}))
