"""Ways to turn a matrix of scores into error rates. They know people and images, but no algorithm."""

from collections.abc import Sequence

from thenar.errors import UsageError
from thenar.evaluation.labels import Labels
from thenar.evaluation.protocols.base import Options, Protocol
from thenar.evaluation.protocols.beukes import KOne, KOneIdeal, KSix
from thenar.evaluation.protocols.fingers import Fingers
from thenar.evaluation.protocols.identification import PayPerEntry, Prepaid
from thenar.evaluation.protocols.verification import AllPairs, CrossVisit

PROTOCOLS: dict[str, type[Protocol]] = {
    protocol.name: protocol
    for protocol in (AllPairs, CrossVisit, Prepaid, PayPerEntry, KOne, KOneIdeal, KSix, Fingers)
}


def chosen(names: Sequence[str], labels: Labels, options: Options) -> list[Protocol]:
    """The named protocols, or else the usual ones."""
    if isinstance(names, str) or not isinstance(names, Sequence):
        raise UsageError("bad_option", "Pass protocols as a list of names, even if there is only one.")
    return [named(name, labels, options) for name in dict.fromkeys(map(str, names))] or usual(labels, options)


def named(name: str, labels: Labels, options: Options) -> Protocol:
    if name not in PROTOCOLS:
        choices = ", ".join(PROTOCOLS)
        raise UsageError("unknown_protocol", f"There is no protocol {name!r}. Choose from {choices}.")
    return PROTOCOLS[name](labels, options)


def usual(labels: Labels, options: Options) -> list[Protocol]:
    """Verification across visits if the set has any, and identification if it has the people for it."""
    verification = AllPairs if CrossVisit.lacks(labels) else CrossVisit
    identification = [kind for kind in (Prepaid, PayPerEntry) if not kind.lacks(labels)]
    return [kind(labels, options) for kind in (verification, *identification)]
