"""Hands in three dimensions, and the examples that training makes of them."""

import numpy as np
import pytest

from thenar import compare
from thenar.anatomy.finder import looks
from thenar.errors import UsageError
from thenar.synthetic import capture
from training import cutouts
from training.examples import Studio


def test_a_webcam_shot_repeats_and_shows_its_person():
    first, again, later, other = (
        capture("hand", person, shot, view="webcam").pixels
        for person, shot in ((0, 0), (0, 0), (0, 1), (1, 0))
    )
    assert first.shape == (480, 640, 3)
    assert (first == again).all()
    assert compare(first, later, trait="hand").accepted
    assert not compare(first, other, trait="hand").accepted


def test_only_hands_are_held_up_to_a_webcam():
    with pytest.raises(UsageError, match="view"):
        capture("vein", 0, view="webcam")


def test_the_answers_of_a_training_example_lie_where_its_hand_is(monkeypatch):
    monkeypatch.setattr(cutouts, "PEOPLE", 2)
    studio = Studio(np.random.default_rng(0), stock=12)
    close_ups = [example for example in (studio.example() for _ in range(120)) if example.close_up]
    on_skin = []
    for example in close_ups:
        hand = example.pasted[0]
        thumb, *fingers = hand.landmarks[looks.BASES]
        assert np.isfinite(looks.standardised(example.planes, example.seen)).all()
        if abs(hand.angle) < 20:
            assert (np.diff(fingers, axis=0)[:, 0] > 0).all()
            assert (thumb[0] < np.mean(fingers, axis=0)[0]) == hand.mirrored
        x, y = np.rint([*fingers, hand.centre]).astype(int).clip(0, looks.SIDE - 1).T
        on_skin.append(example.skin[y, x] > 0.5)
    assert len(close_ups) > 30
    assert np.mean(on_skin) > 0.95
