import dataclasses
import os
import subprocess
import sys

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.cues import lines
from thenar.cues.lines import cells
from thenar.cues.lines.settings import CHANNELS, HEADER, VISIBLE
from thenar.methods.evidence import line_cues
from thenar.runtime import lanes

VEINS, PALM_CROP, WRINKLES = (
    line_cues.VEIN_CROP.settings,
    line_cues.PALM_CROP.settings,
    line_cues.WRINKLES.settings,
)
FINGER_CREASES, SOLE = line_cues.FOLDS.settings, line_cues.SOLE.settings

STRANGERS_STAY_BELOW = 14
MATES_STAY_ABOVE = 18


def skin(seed):
    """A wide field of smooth random texture."""
    noise = np.random.default_rng(seed).normal(size=(512, 512)).astype(np.float32)
    return 0.5 + 0.3 * cv2.GaussianBlur(noise, (0, 0), 1.5) + 0.9 * cv2.GaussianBlur(noise, (0, 0), 4)


def view(field, settings, shift=(0, 0), degrees=0.0, scale=1.0):
    height, width = settings.patch
    warp = cv2.getRotationMatrix2D((255.5, 255.5), degrees, scale)
    warp[:, 2] += np.add(shift, (width / 2 - 256, height / 2 - 256))
    return cv2.warpAffine(field, warp, (width, height), flags=cv2.INTER_CUBIC).clip(0, 1)


def code(pixels, settings=VEINS, mask=None):
    return lines.encode(pixels, np.ones(pixels.shape, bool) if mask is None else mask, settings)


def similarity(first, second, settings=VEINS):
    return lines.compare([first], [second], settings)[0, 0]


@given(st.integers(0, 99), st.floats(-35, 35), st.floats(-35, 35), st.floats(-12, 12), st.floats(0.8, 1.25))
def test_veins_are_found_again_after_a_shift_a_turn_and_a_change_of_scale(seed, right, down, degrees, scale):
    field = skin(seed)
    moved = code(view(field, VEINS, (right, down), degrees, scale))
    assert similarity(code(view(field, VEINS)), moved) > MATES_STAY_ABOVE
    assert similarity(code(view(skin(seed + 100), VEINS)), moved) < STRANGERS_STAY_BELOW


@pytest.mark.parametrize("settings", [VEINS, PALM_CROP, WRINKLES, FINGER_CREASES, SOLE])
def test_a_similarity_depends_on_the_pair_alone_and_not_on_its_order(settings):
    codes = [code(view(skin(seed // 2), settings, (5 * (seed % 2), 7)), settings) for seed in range(6)]
    matrix = lines.compare(codes, codes, settings)
    assert np.array_equal(matrix, matrix.T)
    assert np.array_equal(matrix, [[similarity(a, b, settings) for b in codes] for a in codes])
    assert matrix[0, 1] > MATES_STAY_ABOVE > STRANGERS_STAY_BELOW > matrix[0, 2]


def test_skin_that_stretches_unevenly_still_matches():
    pixels = view(skin(1), VEINS)
    down, across = np.indices(pixels.shape, np.float32)
    bent = cv2.remap(pixels, across + 5 * np.sin(down / 25), down + 5 * np.cos(across / 30), cv2.INTER_CUBIC)
    assert similarity(code(pixels), code(bent.clip(0.2, 1))) > MATES_STAY_ABOVE


def test_plain_lines_that_strangers_share_add_little():
    creases = np.zeros((128, 128), np.float32)
    for centre, axes in ((128, 110), (70, 80)), ((110, 120), (110, 85)), ((0, -10), (100, 40)):
        cv2.ellipse(creases, centre, axes, 0, 0, 360, 1, 2, cv2.LINE_AA)
    shade = 1 - 0.7 * cv2.GaussianBlur(creases, (0, 0), 1)
    palms = [view(skin(seed), PALM_CROP) * np.roll(shade, 7 * (seed % 2), axis=1) for seed in range(12)]

    def strangers(settings):
        codes = [code(palm, settings) for palm in palms]
        return lines.compare(codes[::2], codes[1::2], settings)

    assert strangers(PALM_CROP).max() < STRANGERS_STAY_BELOW
    assert np.median(strangers(dataclasses.replace(PALM_CROP, plain_share=0))) > STRANGERS_STAY_BELOW


def test_lighting_changes_few_bits():
    pixels = view(skin(2), VEINS)
    shaded = pixels * np.linspace(0.3, 0.9, 128, dtype=np.float32)
    assert np.bitwise_count(code(pixels)[HEADER:] ^ code(shaded)[HEADER:]).mean() < 0.08 * CHANNELS


def test_what_is_masked_out_counts_for_nothing():
    mask = np.zeros((128, 128), bool)
    mask[:, :64] = True
    shared = view(skin(3), VEINS)
    first, second = (np.where(mask, view(skin(seed), VEINS), shared) for seed in (4, 5))
    trusting = dataclasses.replace(VEINS, dirt=lines.Dirt(trust=10.0))
    assert similarity(code(first), code(second), trusting) > MATES_STAY_ABOVE
    assert similarity(code(first, mask=mask), code(second, mask=mask), trusting) < STRANGERS_STAY_BELOW


def test_a_sliver_of_overlap_proves_nothing():
    pixels, mask = view(skin(6), VEINS), np.zeros((128, 128), bool)
    mask[58:68, 58:68] = True
    assert similarity(code(pixels, mask=mask), code(pixels, mask=mask)) < STRANGERS_STAY_BELOW


def test_paired_blocks_show_the_shift_from_either_side():
    first, second = code(view(skin(7), VEINS)), code(view(skin(7), VEINS, (16, -10)))
    for reference, probe, expected in ((first, second, (16, -10)), (second, first, (-16, 10))):
        blocks = lines.pair_blocks(reference, probe, VEINS)
        agreeing = blocks[blocks[:, 4] > 300]
        assert np.allclose(np.median(agreeing[:, 2:4] - agreeing[:, :2], axis=0), expected, atol=2)


def test_codes_of_other_settings_are_refused():
    with pytest.raises(ValueError, match="other settings"):
        similarity(code(view(skin(8), VEINS)), code(view(skin(8), SOLE), SOLE))


def test_a_halved_patch_gives_nearly_the_same_code_and_clarity():
    whole = dataclasses.replace(FINGER_CREASES, halved=False)
    pixels = view(skin(9), whole)
    halved = cv2.resize(pixels, FINGER_CREASES.patch[::-1])
    first, second = code(pixels, whole)[HEADER:], code(halved, FINGER_CREASES)[HEADER:]
    assert np.bitwise_count(first ^ second)[first & second >= VISIBLE].mean() < 0.08 * CHANNELS
    seen = lines.clarity(halved, np.ones(halved.shape, bool), halved=True)
    expected = lines.clarity(pixels, np.ones(pixels.shape, bool))
    assert dataclasses.astuple(seen) == pytest.approx(dataclasses.astuple(expected), rel=0.05)


@numba.njit
def agreements(still, here, moving, there):
    of_four, of_eight = np.zeros((2, 8), np.int16), np.zeros((8, 8), np.int16)
    lanes.store(of_four, 0, cells.agreement_of_four(still, here, moving, there))
    lanes.store(of_eight, 0, cells.agreement_of_eight(still, here, moving, there))
    return of_four, of_eight


@given(st.integers(0, 999), st.integers(0, 5), st.integers(-4, 1), st.sampled_from([None, 0, 0x3FFF]))
def test_agreement_counts_what_a_plain_loop_counts(seed, down, across, flipped):
    grids = np.random.default_rng(seed).integers(0, 1 << 16, (2, 20, 20), np.uint16)
    grids &= VISIBLE | (1 << CHANNELS) - 1
    if flipped is not None:  # The extremes: a whole block agrees, or differs, in every bit.
        grids |= VISIBLE
        grids[1, down : down + 8, 4 + across : 12 + across] = grids[0, 4:12, 8:16] ^ flipped
    still, moving = cells.blank(20), cells.blank(20)
    cells.place(grids[0].ravel(), 0, 20, 20, still, True)
    cells.place(grids[1].ravel(), 0, 20, 20, moving, False)
    start, corner = cells.position(4, 8), cells.position(down, 4 + across)
    for size, counted in zip((4, 8), agreements(still, start, moving, corner), strict=True):
        for row, column in np.ndindex(counted.shape):
            here = grids[0, 4:, 8:][:size, :size]
            there = grids[1, down + row :, 4 + across + column :][:size, :size]
            both = (here & there & VISIBLE) > 0
            differing = int(np.bitwise_count((here ^ there) & (1 << CHANNELS) - 1)[both].sum())
            assert counted[row, column] == both.sum() * CHANNELS - 2 * differing
    assert cells.both_visible(still, start, moving, corner + row * cells.STRIDE + column) == both.sum()


BALANCES = """
import numba, numpy as np
from thenar.runtime import lanes
row = np.r_[0:16, 128:176].astype(np.uint8)
numba.njit(lambda row: lanes.store(row, 0, lanes.balance(lanes.load(row, 0, 64))))(row)
print(*row.view(np.int8))
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}])
def test_balances_are_the_same_with_and_without_the_processors_tables(processor):
    printed = subprocess.check_output([sys.executable, "-c", BALANCES], env=os.environ | processor)
    assert [*map(int, printed.split())] == [2 - byte.bit_count() for byte in range(16)] + [0] * 48
