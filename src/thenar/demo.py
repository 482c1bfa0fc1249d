"""A door in miniature: generated people, a throwaway gallery and the real engine."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from thenar import synthetic
from thenar.comparing.pages import Band
from thenar.comparing.registry import get_method
from thenar.gallery import Gallery
from thenar.images import load

MEMBERS = (1, 2, 3, 4)
RETURNING, UNNAMED, STRANGER = 1, 3, 5
TONES = {1: 0.1, 2: 0.3, 3: 0.8, 4: 0.6, STRANGER: 0.4}


@dataclass(frozen=True)
class Scene:
    title: str
    trait: str
    view: synthetic.View = "open"
    dpi: float | None = 100

    def capture(self, person: int, shot: int = 0, angle: float | None = None) -> synthetic.Capture:
        return synthetic.capture(
            self.trait, person, shot, view=self.view, dpi=self.dpi, tone=TONES[person], angle=angle
        )


SCENES = (
    Scene("Hands held up to a webcam", "hand", "webcam", dpi=None),
    Scene("Veins in near-infrared", "vein"),
    Scene("Hands on a scanner", "hand"),
    Scene("Soles on a scanner", "foot"),
)


@dataclass(frozen=True)
class Trial:
    trait: str
    question: str
    score: float
    threshold: float
    answer: str


def demonstrate(scene: Scene) -> tuple[Band, list[Trial]]:
    """Enrol the members from one image each, then try a member, an impostor and someone who gives no name."""
    trait, enrolled = scene.trait, {person: scene.capture(person) for person in MEMBERS}
    member, impostor, unnamed = (
        scene.capture(person, 1, angle) for person, angle in ((RETURNING, 18), (STRANGER, -4), (UNNAMED, -15))
    )
    claim = _name(RETURNING)
    with (
        tempfile.TemporaryDirectory(prefix="thenar-demo-") as folder,
        Gallery(Path(folder, "demo.db"), key_file=Path(folder, "demo.key")) as gallery,
    ):
        for person, shot in enrolled.items():
            gallery.enroll(_name(person), [shot.pixels], trait=trait)
        claims = {
            f"{claim} comes back": gallery.verify(claim, [member.pixels]),
            f"a stranger tries as {claim}": gallery.verify(claim, [impostor.pixels]),
        }
        search = gallery.identify(unnamed.pixels)

    trials = [
        Trial(trait, question, found.score, found.threshold, "accepted" if found.accepted else "rejected")
        for question, found in claims.items()
    ]
    best = max((candidate.score for candidate in search.candidates), default=0.0)
    answer = f"identified as {search.subject or 'nobody'}"
    trials.append(Trial(trait, f"{_name(UNNAMED)} gives no name", best, search.threshold, answer))
    reference = enrolled[RETURNING].pixels
    _, seen = next(get_method(trait).analyse(load(reference)).pictures())
    pictures = [(f"{claim} is enrolled", reference), ("what Thenar finds", seen)] + [
        (f"{trial.question}\n{trial.answer} ({trial.score:.1f})", shot.pixels)
        for trial, shot in zip(trials, (member, impostor, unnamed), strict=True)
    ]
    return Band(scene.title, pictures=pictures), trials


def _name(person: int) -> str:
    return f"member-{person}"
