"""Who asks for a decision."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, get_args

from thenar.storage import names, revoking

Role: TypeAlias = Literal["terminal", "operator", "admin", "monitor"]
ROLES: tuple[Role, ...] = get_args(Role)
_INCLUDES = {"operator": ("terminal", "monitor"), "admin": ROLES}

_LOGGED_NAME_LENGTH = 100


@dataclass(frozen=True)
class Caller:
    id: str | None
    """What failures and idempotency keys are counted under. None for the holder of the gallery's key."""
    actor: str | None
    """What the log shows. None stands for the local user."""
    role: Role
    door: str | None = None
    """Whose groups, hours and trait apply. Without a door, only the subject's own days and suspension do."""

    @classmethod
    def terminal(cls, name: str) -> Self:
        """A door that a program in Python serves."""
        name = names.clean(name)
        return cls(f"terminal {name}", name, "terminal")

    @classmethod
    def with_key(cls, key_id: str, name: str, role: Role) -> Self:
        """The holder of an API key. Keys may share a name, but never their failures."""
        return cls(revoking.caller_id(key_id), f"{name[:_LOGGED_NAME_LENGTH]} ({key_id})", role)

    def at(self, door: str | None) -> Self:
        return replace(self, door=None if door is None else names.clean(door))

    @property
    def trusted(self) -> bool:
        """Whether the caller could read the gallery anyway, and so may retry freely and learn who is in it."""
        return self.id is None

    def has(self, role: Role) -> bool:
        return role == self.role or role in _INCLUDES.get(self.role, ())


KEYHOLDER = Caller(None, None, "admin")
