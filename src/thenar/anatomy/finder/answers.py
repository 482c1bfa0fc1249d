"""Read the network's answers to one look."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.body import Points, Region
from thenar.anatomy.finder import looks
from thenar.anatomy.regions import placement
from thenar.images import Floats

PEAK_REACH = 2
"""Cells around the peak of a heat map that are averaged."""


@dataclass(frozen=True, eq=False)
class Place:
    """What the network makes of the hand at one place. Points are in the sample's pixels."""

    presence: float
    """From 0 to 1, how sure it is that a hand is there."""
    centre: Points
    scale: float
    """Pixels per millimetre of a usual hand."""
    ups: list[tuple[Points, float]]
    """Ways in which the fingers may point, each with its chance, the likeliest first."""
    fist: float
    thumb_right: float
    """Chances."""


@dataclass(frozen=True, eq=False)
class Look:
    region: Region
    _places: Floats
    _maps: Floats

    @property
    def foot(self) -> float:
        """How sure the network is that a sole is in view."""
        return _chance(self._places[looks.FOOT].max())

    def places(self, least: float) -> list[Place]:
        """Every hand with a presence of at least this, the surest first."""
        odds = self._places[looks.HAND]
        peaks = (odds >= cv2.dilate(odds, np.ones((3, 3), np.uint8))) & (odds > math.log(least / (1 - least)))
        places = [self._place(row, column) for row, column in np.argwhere(peaks).tolist()]
        return sorted(places, key=lambda place: -place.presence)

    def place_near(self, point: Points) -> Place:
        """The surest place within a few cells of a point."""
        to_cells = cv2.invertAffineTransform(placement(self.region, self._places.shape[1:]))
        left, top = np.maximum(np.rint(to_cells @ (*point, 1)).astype(int) - PEAK_REACH, 0).tolist()
        near = self._places[looks.HAND, top : top + 2 * PEAK_REACH + 1, left : left + 2 * PEAK_REACH + 1]
        row, column = divmod(int(near.argmax()), near.shape[1])
        return self._place(top + row, left + column)

    def landmarks(self) -> tuple[Points, Points]:
        """Of a close-up: each landmark, and the share of its heat that lies close to it."""
        maps = self._maps[: looks.LANDMARKS]
        heat = np.exp(maps - maps.max(axis=(1, 2), keepdims=True))
        cells = np.arange(maps.shape[1])
        rows, columns = np.divmod(heat.reshape(len(heat), -1).argmax(axis=1), len(cells))
        down, across = (np.abs(cells - peak[:, None]) <= PEAK_REACH for peak in (rows, columns))
        near = heat * (down[:, :, None] & across[:, None])
        mass = near.sum(axis=(1, 2))
        points = np.column_stack([near.sum(axis=1) @ cells, near.sum(axis=2) @ cells]) / mass[:, None]
        return self._in_sample(points, looks.LANDMARK_STRIDE), mass / heat.sum(axis=(1, 2))

    def skin(self) -> Floats:
        """The log odds of skin, on a grid over the region."""
        split, cells = looks.LANDMARK_STRIDE // looks.SKIN_STRIDE, self._maps.shape[1]
        planes = self._maps[looks.SKIN].reshape(split, split, cells, cells)
        return planes.transpose(2, 0, 3, 1).reshape(split * cells, split * cells)

    def _place(self, row: int, column: int) -> Place:
        rows, columns = slice(max(row - 1, 0), row + 2), slice(max(column - 1, 0), column + 2)
        around = self._places[:, rows, columns]
        weights = (1 + np.exp(-around[looks.HAND].astype(float))) ** -3
        answer = (around * weights).sum(axis=(1, 2)) / weights.sum()
        cell = (np.indices(weights.shape) * weights).sum(axis=(1, 2))[::-1] / weights.sum()
        return Place(
            presence=_chance(self._places[looks.HAND, row, column]),
            centre=self._in_sample(
                np.add(cell, (columns.start, rows.start)) + answer[looks.OFFSET], looks.PLACE_STRIDE
            ),
            scale=looks.USUAL_SCALE * math.exp(answer[looks.LOG_SCALE]) * self.region.width / looks.SIDE,
            ups=self._ups(answer[looks.DIRECTION]),
            fist=_chance(answer[looks.FIST]),
            thumb_right=_chance(answer[looks.THUMB_RIGHT]),
        )

    def _ups(self, odds: Points) -> list[tuple[Points, float]]:
        chances = np.exp(odds - odds.max())
        chances /= chances.sum()
        turns = complex(*self.region.up) * np.exp(2j * np.pi * np.arange(len(odds)) / len(odds))
        ups = []
        for _ in range(3):
            near = (chances.argmax() + np.arange(-1, 2)) % len(odds)
            up = chances[near] @ turns[near]
            ups.append((np.array([up.real, up.imag]) / (abs(up) + 1e-30), float(chances[near].sum())))
            chances[near] = 0
        return ups

    def _in_sample(self, cells: Points, stride: int) -> Points:
        matrix = placement(self.region, (looks.SIDE // stride,) * 2)
        return np.asarray(cells @ matrix[:, :2].T + matrix[:, 2])


def _chance(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)
