"""Where prompts and decisions go. Each module but this one needs the `door` extra."""

import dataclasses
from datetime import datetime

from thenar.access.cameras import Outlet
from thenar.door.visits import Answer, Prompt


class Output:
    outlet: Outlet | None = None
    """The name under which its failures are reported."""

    @property
    def works(self) -> bool:
        """As far as can be told without opening the door."""
        return True

    def show(self, prompt: Prompt) -> None:
        """Called when the prompt changes."""

    def act(self, answer: Answer) -> bool:
        """Called once for each decision. Says whether it opened a lock, and raises a `ThenarError` if it could not."""
        return False

    def close(self) -> None:
        """Leave the door shut."""


def facts(answer: Answer) -> dict[str, object]:
    """A decision as JSON lines and MQTT give it."""
    told = {name: value for name, value in dataclasses.asdict(answer).items() if name != "replayed"}
    return {"time": datetime.now().astimezone().isoformat(timespec="seconds"), **told}
