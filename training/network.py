"""The finder's network, and how wrong its answers are."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from thenar.anatomy.finder import looks
from training.examples import Example

WIDTHS = (16, 32, 48, 96, 160)
"""Channels at 64, 32, 16, 8 and 4 cells a side."""
LANDMARK_SPREAD = 0.7  # cells
PALM_SPREAD = 14.0  # mm
DIRECTION_SPREAD = 18.0  # degrees
LANDMARK_WEIGHTS = np.array([0.5] * 5 + [0.4] + [1] * 4 + [0.4] + [1.5] * 3 + [0.7, 1])
OF_A_FIST = np.array([0] * 6 + [1] * 4 + [0] + [1] * 5)


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Network(nn.Module):
    """A U-Net of plain convolutions, which OpenCV runs fastest."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(3, WIDTHS[0], 2)
        self.downs = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 2), _layer(coarse, coarse))
            for fine, coarse in pairwise(WIDTHS)
        )
        self.context = _layer(WIDTHS[-1], WIDTHS[-1])
        self.narrowings = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS[1:]))
        self.ups = nn.ModuleList(_layer(width, width) for width in WIDTHS[1:-1])
        self.places = nn.Sequential(
            nn.Conv2d(WIDTHS[2], 64, 1), nn.ReLU(), nn.Conv2d(64, looks.DIRECTION.stop, 1)
        )
        self.landmarks = nn.Conv2d(WIDTHS[1], looks.SKIN.stop, 1)
        # Nearly every place holds no hand.
        self.places[-1].bias.data[[looks.HAND, looks.FOOT]] = -4

    def forward(self, look: Tensor) -> tuple[Tensor, Tensor]:
        features, levels = self.stem(look), []
        for down in self.downs:
            features = down(features)
            levels.append(features)
        features = features + self.context(features)
        for level in reversed(range(len(self.ups))):
            enlarged = functional.interpolate(self.narrowings[level](features), scale_factor=2.0)
            features = levels[level] = self.ups[level](levels[level] + enlarged)
        return self.places(levels[1]), self.landmarks(levels[0])


def losses(places: Tensor, maps: Tensor, examples: Sequence[Example]) -> dict[str, Tensor]:
    return (
        _of_places(places, examples) | _of_landmarks(maps, examples) | {"skin": 4 * _of_skin(maps, examples)}
    )


def _tensor(values: object) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32))


def _of_places(places: Tensor, examples: Sequence[Example]) -> dict[str, Tensor]:
    cells = looks.SIDE // looks.PLACE_STRIDE
    middles = (np.mgrid[:cells, :cells][::-1] + 0.5) * looks.PLACE_STRIDE - 0.5
    heat = np.zeros((len(examples), 2, cells, cells))
    chosen, truths = [], []
    for index, example in enumerate(examples):
        for one in example.pasted:
            x, y = one.centre.round().astype(int)
            if not (0 <= x < looks.SIDE and 0 <= y < looks.SIDE and example.seen[y, x]):
                continue
            offsets = one.centre[:, None, None] - middles
            spread = max(PALM_SPREAD * one.scale, 0.6 * looks.PLACE_STRIDE)
            nearness = np.exp(-(offsets**2).sum(axis=0) / (2 * spread**2))
            nearness /= nearness.max()
            plane = heat[index, looks.FOOT if one.piece.kind == "foot" else looks.HAND]
            np.maximum(plane, nearness, out=plane)
            if one.piece.kind != "foot":
                rows, columns = np.nonzero(nearness > 0.3)
                facts = (
                    one.piece.kind == "fist",
                    not one.mirrored,
                    np.log(one.scale / looks.USUAL_SCALE),
                    one.angle,
                )
                weights = (
                    nearness[rows, columns] / nearness[rows, columns].sum() * (0.5 if example.close_up else 1)
                )
                chosen.append(np.column_stack([np.full_like(rows, index), rows, columns]))
                steps = offsets[:, rows, columns].T / looks.PLACE_STRIDE
                truths.append(np.column_stack([weights, np.tile(facts, (len(rows), 1)), steps]))
    index, rows, columns = torch.from_numpy(np.vstack(chosen)).T
    answers, truth = places[index, :, rows, columns], _tensor(np.vstack(truths))
    weight, fist, thumb_right, log_scale, angle = truth[:, :5].T
    bins = torch.arange(looks.DIRECTION_BINS) * 360 / looks.DIRECTION_BINS
    directions = torch.softmax(
        -(((angle[:, None] - bins + 180) % 360 - 180) ** 2) / (2 * DIRECTION_SPREAD**2), 1
    )
    surprise = functional.binary_cross_entropy_with_logits
    each = {
        "fist": 0.5 * surprise(answers[:, looks.FIST], fist, reduction="none"),
        "side": surprise(answers[:, looks.THUMB_RIGHT], thumb_right, reduction="none") * (1 - fist),
        "scale": 4 * (answers[:, looks.LOG_SCALE] - log_scale).abs(),
        "offset": 0.5 * (answers[:, looks.OFFSET] - truth[:, 5:]).abs().sum(1),
        "direction": functional.kl_div(
            answers[:, looks.DIRECTION].log_softmax(1), directions, reduction="none"
        ).sum(1),
    }
    odds, wanted = places[:, :2], _tensor(heat)
    presence = surprise(odds, wanted, reduction="none") * (odds.sigmoid() - wanted).abs()
    return {"presence": 1.3 * presence.sum() / len(examples)} | {
        name: (loss * weight).sum() / weight.sum() for name, loss in each.items()
    }


def _of_landmarks(maps: Tensor, examples: Sequence[Example]) -> dict[str, Tensor]:
    close = [index for index, example in enumerate(examples) if example.close_up]
    hands = [examples[index].pasted[0] for index in close]
    cells = torch.arange(looks.SIDE // looks.LANDMARK_STRIDE)
    points = _tensor([(hand.landmarks + 0.5) / looks.LANDMARK_STRIDE - 0.5 for hand in hands]).clamp(
        0, len(cells) - 1
    )
    weights = _tensor([LANDMARK_WEIGHTS * (OF_A_FIST if hand.piece.kind == "fist" else 1) for hand in hands])
    across, down = torch.softmax(-((points[..., None] - cells) ** 2) / (2 * LANDMARK_SPREAD**2), -1).unbind(2)
    logs = maps[close, : looks.LANDMARKS].flatten(2).log_softmax(2).unflatten(2, (len(cells), len(cells)))
    surprise = -((logs * across[:, :, None]).sum(3) * down).sum(2)
    heat = logs.exp()
    means = torch.stack([(heat.sum(2) * cells).sum(2), (heat.sum(3) * cells).sum(2)], 2)
    misses = (means - points).abs().sum(2).clamp(max=3)
    return {
        "heat": 1.5 * (surprise * weights).sum() / weights.sum(),
        "miss": 1.5 * (misses * weights).sum() / weights.sum(),
    }


def _of_skin(maps: Tensor, examples: Sequence[Example]) -> Tensor:
    skin, seen = (
        functional.avg_pool2d(_tensor(planes)[:, None], looks.SKIN_STRIDE)
        for planes in ([example.skin for example in examples], [example.seen for example in examples])
    )
    odds = functional.pixel_shuffle(maps[:, looks.SKIN], looks.LANDMARK_STRIDE // looks.SKIN_STRIDE)
    return functional.binary_cross_entropy_with_logits(odds, skin, seen)
