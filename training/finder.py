"""Train the hand finder on generated images, and write the weights that ship: `make finder`."""

import argparse
import time
import warnings
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch

from thenar.anatomy.body import Region
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.answers import Look
from thenar.images import Floats
from training.examples import Example, Studio
from training.muon import Muon
from training.network import Network, losses

WEIGHTS = Path(looks.__file__).with_name("weights.onnx")
SEED = 0
STEPS = 11_000
BATCH = 32
FIRST_STOCK = 500
RENEWALS = 0.7
"""New pieces for each step."""
DECOYS, DECEIVING = 2, 0.12
"""How many close-ups of its own false finds the network is shown in a step, and the presence that makes one."""
WARM_UP, COOL_DOWN = 60, 0.7  # steps; share of all steps
REPORT_EVERY = 250  # steps


def train(steps: int, out: Path) -> None:
    # One thread, so that the seed gives the same weights whatever the number of cores.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    rng = np.random.default_rng(SEED)
    studio, network = Studio(rng, FIRST_STOCK), Network().to(memory_format=torch.channels_last)
    inner = [weight for weight in network.parameters() if weight.ndim == 4 and weight.shape[-1] == 3]
    outer = [weight for weight in network.parameters() if weight.ndim < 4 or weight.shape[-1] == 1]
    optimisers = (
        Muon(inner, lr=0.014, weight_decay=0.02),
        torch.optim.AdamW(outer, lr=0.004, weight_decay=0.01),
    )

    def pace(step: int) -> float:
        return min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOL_DOWN)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, pace) for optimiser in optimisers]
    decoys: list[Example] = []
    totals, start = Counter(), time.monotonic()
    for step in range(1, steps + 1):
        if rng.random() < RENEWALS:
            studio.renew()
        fresh = [studio.example() for _ in range(BATCH - len(decoys))]
        examples = fresh + decoys
        shown = torch.from_numpy(np.array([looks.standardised(each.planes, each.seen) for each in examples]))
        places, maps = network(shown.contiguous(memory_format=torch.channels_last))
        errors = losses(places, maps, examples)
        decoys = _decoys(studio, examples, places.detach().numpy(), maps.detach().numpy())
        network.zero_grad()
        sum(errors.values()).backward()
        for stepper in (*optimisers, *schedules):
            stepper.step()
        totals.update({name: error.item() / REPORT_EVERY for name, error in errors.items()})
        if step % REPORT_EVERY == 0 or step == steps:
            report = " ".join(f"{name} {error:.3f}" for name, error in totals.items())
            print(f"{step}/{steps} {time.monotonic() - start:.0f} s: {report}", flush=True)
            totals.clear()
            export(network, out)


def _decoys(studio: Studio, examples: list[Example], places: Floats, maps: Floats) -> list[Example]:
    whole = Region(np.full(2, (looks.SIDE - 1) / 2), np.array([0.0, -1.0]), looks.SIDE, looks.SIDE)
    false_finds = [
        (example, place)
        for example, *answers in zip(examples, places, maps, strict=True)
        if not example.pasted
        for place in Look(whole, *answers).places(DECEIVING)[:1]
    ]
    false_finds.sort(key=lambda find: -find[1].presence)
    return [studio.decoy(*find) for find in false_finds[:DECOYS]]


def export(network: Network, out: Path) -> None:
    look = torch.zeros(1, 3, looks.SIDE, looks.SIDE)
    # The older exporter folds the batch norms away, and writes no paths of this machine.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network, (look,), out, output_names=["places", "maps"], opset_version=13, dynamo=False
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    given = parser.parse_args()
    train(given.steps, given.out)
