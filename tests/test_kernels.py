"""Every kernel runs from a warm cache as the first one of a process.

`jit` loads compiled code without letting Numba import its implementations. A kernel that needed a symbol
from one of those would crash the process, but only if nothing had been compiled in it before.
"""

import copy
import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.extending import is_jitted

import thenar
from thenar import images, search, synthetic
from thenar.comparing import registry
from thenar.evaluation.protocols import classifiers
from thenar.runtime import jit

PACKAGE = Path(thenar.__file__).parent
REPLAY = """
import pickle, pkgutil, sys
kernel, arguments = pkgutil.resolve_name(sys.argv[1]), pickle.load(sys.stdin.buffer)
result = kernel(*arguments)
assert kernel.stats.cache_hits and not kernel.stats.cache_misses
pickle.dump((result, arguments), sys.stdout.buffer)
"""


def name_of(kernel):
    return f"{kernel.__module__}:{kernel.__name__}"


def all_kernels():
    for file in PACKAGE.rglob("*.py"):
        if "@kernel" in file.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
            yield from (value for value in vars(module).values() if is_kernel(value))


def is_kernel(value):
    return is_jitted(value) and value.targetoptions.get("nogil", False)


def reached_from(function):
    """The function, and whatever compiled code it names, directly or through a module."""
    yield function
    names, scope = function.py_func.__code__.co_names, function.py_func.__globals__
    named = [scope[name] for name in names if name in scope]
    for value in [*named, *(getattr(each, "__dict__", {}).get(name) for each in named for name in names)]:
        if is_jitted(value):
            yield from reached_from(value)


def numbers(value):
    if isinstance(value, tuple):
        for part in value:
            yield from numbers(part)
    elif value is not None:
        yield value


def work(pictures):
    for trait, name in [("vein-crop", "radon-dtw"), ("hand", "shape"), ("finger", None), ("vein-crop", None)]:
        method = registry.get_method(trait, name)
        templates = [method.extract(picture) for picture in pictures[trait]]
        method.compare(templates, templates)
        reference, probe = map(method.analyse, pictures[trait])
        list(reference.paired_with(probe))
    search.rehearse(method, templates[0])
    synthetic.capture("hand", 0, view="webcam", dpi=10)
    classifiers.ranked(np.arange(12.0).reshape(3, 4), np.array([0, 2]), np.array([1, 3]))


@pytest.fixture(scope="module")
def calls():
    """For each kernel that Python calls, the arguments of one call."""
    pictures = {
        trait: [images.load(synthetic.capture(trait, 0, shot).png()) for shot in range(2)]
        for trait in ("vein-crop", "hand", "finger")
    }
    work(pictures)  # First, because a kernel could not be compiled with a recorder for its callee.
    seen = {}

    def recorder(kernel):
        def record(*arguments):
            if kernel not in seen:
                seen[kernel] = copy.deepcopy(arguments)
            return kernel(*arguments)

        return record

    with pytest.MonkeyPatch.context() as patch:
        for module in [module for name, module in sys.modules.items() if name.startswith("thenar.")]:
            for name, value in list(vars(module).items()):
                if is_kernel(value):
                    patch.setattr(module, name, recorder(value))
        work(pictures)
    return seen


def test_no_kernel_is_left_out(calls):
    reached = {name_of(each) for kernel in calls for each in reached_from(kernel)}
    assert not {name_of(kernel) for kernel in all_kernels()} - reached


def test_no_kernel_calls_code_whose_changes_its_cache_would_miss():
    def file_of(function):
        return Path(function.py_func.__code__.co_filename)

    for kernel in all_kernels():
        assert set(map(file_of, reached_from(kernel))) <= set(jit.watched_files(file_of(kernel).parent))


def test_each_gives_the_same_result_as_the_first_kernel_of_a_process(calls):
    for kernel, recorded in calls.items():
        sent = pickle.dumps(recorded, 4)  # A later protocol would keep arrays read-only.
        arguments = pickle.loads(sent)
        expected = kernel(*arguments), arguments
        answer = subprocess.check_output([sys.executable, "-c", REPLAY, name_of(kernel)], input=sent)
        for got, wanted in zip(numbers(pickle.loads(answer)), numbers(expected), strict=True):
            # Inlined into a caller, a kernel may have had its sums reordered.
            np.testing.assert_allclose(got, wanted, rtol=1e-5, err_msg=name_of(kernel))


AFTER_WARMING = """
import sys
from numba.extending import is_jitted
from thenar import Gallery, synthetic
from thenar.comparing.registry import TRAITS
from thenar.search import index

def compiled():
    values = [value for name, module in sys.modules.items() if "thenar." in name for value in vars(module).values()]
    return {(value.__name__, str(each)) for value in values if is_jitted(value) for each in value.signatures}

with Gallery("club.db") as gallery:
    gallery.warm()
    warmed = compiled()
    for trait in TRAITS:
        first, second = (synthetic.capture(trait, 1, shot).png() for shot in range(2))
        gallery.enroll("member", first, trait=trait, further_hand=True)
        for index.SMALL in (1000, 0):
            assert gallery.identify(second, trait=trait)
        assert gallery.verify("member", second, trait=trait, terminal="door")
    assert warmed and compiled() == warmed, compiled() - warmed
"""


def test_a_warm_gallery_needs_no_further_kernel_for_any_trait_or_size(tmp_path):
    subprocess.run([sys.executable, "-c", AFTER_WARMING], cwd=tmp_path, check=True)
