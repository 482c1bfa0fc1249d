"""How failures at a terminal are answered."""

from dataclasses import dataclass

from thenar.errors import UsageError

CLOCK_SKEW_SECONDS = 60
"""How far replicas' clocks may differ. A time further ahead than this shows that a clock was set back."""
FEWEST_TRIES_PER_HOUR = 10


@dataclass(frozen=True)
class Limits:
    failures: int = 5
    """So many against one name lock it at that terminal."""
    lock_seconds: float = 60
    """The first lock. Each further one is twice as long."""
    longest_lock_seconds: float = 24 * 3600
    fade_seconds: float = 15 * 60
    """A name is forgiven one failure in this time, and a terminal about two thirds of its own."""
    tries_per_hour: int = 30
    """A terminal's budget: all the tries of an hour have no more chance than so many at the full `far`."""
    slow_after: float = 300
    """Failures not yet forgiven, more than a queue of people can cause. Beyond them a terminal is `Slowed`."""
    slow_seconds: int = 5
    refuse_replays: bool = True
    """Switch it off only to try a terminal, or load it, with the same files again and again."""

    def __post_init__(self) -> None:
        if not (
            self.failures >= 1 and self.fade_seconds > 0 and self.tries_per_hour >= FEWEST_TRIES_PER_HOUR
        ):
            raise UsageError(
                "bad_limits",
                "Limits need failures of 1 or more, fade_seconds above 0, "
                f"and {FEWEST_TRIES_PER_HOUR} or more tries_per_hour.",
            )
