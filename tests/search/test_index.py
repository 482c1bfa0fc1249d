import copy
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.cues.lines.settings import HEADER
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.search import Index, index
from thenar.search.shard import CAPACITY

PEOPLE = 40


def compared(method, held, probe):
    scores = method.compare(list(held.values()), [probe])[:, 0] if held else []
    return sorted(zip(held, scores, strict=True), key=lambda hit: (-hit[1], hit[0]))


def filled(method, held):
    made = Index(method)
    made.add((key, template.to_bytes()) for key, template in held.items())
    return made


@pytest.fixture(scope="module")
def crowd(crop):
    """More than one shard of strangers, with people 100 to 103 on either side of each boundary."""
    held = {key: crop(key % PEOPLE) for key in range(CAPACITY + 100)}
    places = (0, CAPACITY - 1, CAPACITY, CAPACITY + 99)
    return held | {key: crop(100 + n) for n, key in enumerate(places)}, places


@pytest.mark.parametrize("size", [0, 1, 63, 64, 200])
def test_a_small_index_compares_everything_and_breaks_ties_by_key(method, crop, size):
    held = {key: crop(key % PEOPLE) for key in reversed(range(size))}
    assert filled(method, held).search(crop(0, 1), 7) == compared(method, held, crop(0, 1))[:7]


def test_the_cascade_finds_mates_at_the_edges_of_shards_with_the_full_scores(method, crop, crowd):
    held, places = crowd
    large = filled(method, held)
    for person, key in enumerate(places, 100):
        hits = large.search(crop(person, 1), 5)
        assert hits[0][0] == key
        assert hits == compared(method, {key: held[key] for key, _ in hits}, crop(person, 1))
    large.remove(places[:3])
    for person in range(100, 103):
        assert not {key for key, _ in large.search(crop(person), 50)} & {*places[:3]}
    large.add([(-1, crop(100).to_bytes())])
    assert [large.search(crop(person, 1), 1)[0][0] for person in (100, 103)] == [-1, places[3]]
    assert len(large) == len(held) - 2


def test_neighbours_look_past_their_own_keys(method, crop):
    held = {key: crop(key % PEOPLE) for key in range(index.SMALL)}
    own = range(-10, 0)
    large = filled(method, held | dict.fromkeys(own, crop(100)) | {-50: crop(100, 1)})
    first, second = large.neighbours([(2000, crop(100), own), (2001, crop(100, 1), [-50])], 2)
    assert first[0] == compared(method, {-50: crop(100, 1)}, crop(100))[0]
    assert first[1][0] in held
    assert len(second) == 2
    assert all(key in own for key, _ in second)


def test_a_large_index_shows_each_pair_from_its_higher_key(method, crop, crowd):
    held, (first, *_, last) = crowd
    large = filled(method, held | {last: crop(100, 1)})
    from_first, from_last = large.neighbours([(first, crop(100), [first]), (last, crop(100, 1), [last])], 1)
    assert from_first == []
    assert from_last == compared(method, {first: crop(100)}, crop(100, 1))


def test_a_mate_far_down_the_shortlist_is_found_only_by_a_thorough_search(method, crop):
    """The decoys have the probe's coarse grid, which is all that short codes see, and a stranger's fine one."""
    probe, fine = crop(100, 1), HEADER + 20 * 20
    ((name, code),) = probe.arrays.items()
    decoy = Template({name: np.concatenate([code[:fine], crop(0).arrays[name][fine:]])})
    held = {key: decoy if key < 200 else crop(key % PEOPLE) for key in range(2000)}
    large = filled(method, held | {-1: crop(100)})
    assert large.search(probe, 1)[0][0] == -1
    assert large.search(probe, 1, thorough=False)[0][0] != -1


def test_neighbours_keep_their_order_across_tasks(method, crop):
    held = {key: crop(key) for key in range(PEOPLE)}
    found = filled(method, held).neighbours([(key, crop(key), [key]) for key in held], 3)
    assert found == [compared(method, held, crop(key))[1:4] for key in held]


KEYS = st.integers(0, 15)
CHANGES = st.lists(
    st.tuples(st.lists(st.tuples(KEYS, st.integers(0, 5)), max_size=9), st.lists(KEYS, max_size=6)),
    max_size=6,
)


@pytest.mark.parametrize("small", [0, 1000], ids=["cascade", "all"])
@given(changes=CHANGES)
def test_any_changes_leave_what_a_dict_would_hold(method, crop, small, changes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "CAPACITY", 4)
        patch.setattr(index, "SMALL", small)
        changing, held = Index(method), {}
        for arriving, leaving in changes:
            changing.add((key, crop(person).to_bytes()) for key, person in arriving)
            held |= {key: crop(person) for key, person in arriving}
            changing.remove(leaving)
            held = {key: template for key, template in held.items() if key not in leaving}
            assert len(changing) == len(held)
            assert changing.search(crop(0, 1), 99) == compared(method, held, crop(0, 1))


def test_comparing_all_uses_two_cores_for_one_search(method, crop):
    if workers.CORES < 2:
        pytest.skip("one core")
    meeting, watched = threading.Barrier(2, timeout=60), copy.copy(method)
    watched.compare = lambda *sides: (meeting.wait(), method.compare(*sides))[1]
    assert filled(watched, {key: crop(key % PEOPLE) for key in range(64)}).search(crop(39, 1), 1)[0][0] == 39


def test_a_task_on_the_shared_pool_may_search(method, crop):
    small = filled(method, {key: crop(key % PEOPLE) for key in range(100)})
    probes = [crop(person, 1) for person in range(8)]
    found = workers.threads().map(lambda probe: small.search(probe, 1)[0][0], probes, timeout=60)
    assert list(found) == list(range(8))
