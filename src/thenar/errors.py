"""Every error that Thenar raises on purpose.

ThenarError
├── UsageError           the call or its input is wrong
│   ├── NotFound             no such subject, sample, door or key
│   ├── NameTaken            another subject or door has that name
│   ├── MethodFault          a researcher's own method cannot be loaded, or fails
│   └── IdempotencyConflict  the idempotency key was used for another request
├── UnusableImage        the image is neither a match nor a mismatch
├── GalleryError         the store cannot do what was asked
│   ├── AlreadyEnrolled      the hand has another name
│   ├── Damaged              a row or a file cannot be trusted
│   ├── Unavailable          trying again may help
│   └── Slowed               a terminal fails faster than people can
└── ClusterError         the cluster cannot do the work
"""

import copy
from typing import Self


class ThenarError(Exception):
    """A failure with a stable `code` for programs and a `message` for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def about(self, what: str) -> Self:
        """A copy whose message first names the image or file that it is about."""
        named = copy.copy(self)
        named.message = f"{what}: {self.message}"
        named.args = (self.code, named.message)
        return named

    def __reduce__(self) -> tuple[object, ...]:
        """For `pickle` and `copy`, whatever arguments a subclass takes."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


class UsageError(ThenarError):
    """The call or its input is wrong."""


class NotFound(UsageError):
    """The subject, sample, door or key that the call names does not exist."""


class NameTaken(UsageError):
    def __init__(self, message: str) -> None:
        super().__init__("name_taken", message)


class WrongModel(UsageError):
    """The model was fitted for another method, trait or version."""

    def __init__(self, message: str) -> None:
        super().__init__("wrong_model", message)


class MethodFault(UsageError):
    """Code that is not Thenar's may not or cannot be loaded, has raised, or gave no usable answer."""


class IdempotencyConflict(UsageError):
    def __init__(self) -> None:
        super().__init__("idempotency_conflict", "That idempotency key was used for another request.")


class UnusableImage(ThenarError):
    """The image was refused. The message tells the person at the sensor what to change."""


class GalleryError(ThenarError):
    """The gallery cannot do what was asked, and is as it was before."""


class AlreadyEnrolled(GalleryError):
    def __init__(self, message: str) -> None:
        super().__init__("duplicate", message)


class Damaged(GalleryError):
    def __init__(self, message: str) -> None:
        super().__init__("damaged", message)


class Unavailable(GalleryError):
    def __init__(self, message: str) -> None:
        super().__init__("unavailable", message)


class Slowed(GalleryError):
    """No match, at a terminal that should pause for `retry_after` seconds."""

    def __init__(self, retry_after: int) -> None:
        super().__init__("slowed", f"Too many failed identifications. Try again in {retry_after} s.")
        self.retry_after = retry_after


class ClusterError(ThenarError):
    """The cluster cannot be reached, or has lost a worker that the work needs."""


def unreadable(file: object, cause: OSError) -> UsageError:
    return UsageError("unreadable_file", f"Cannot read {file}: {cause.strerror}.")


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(
        "missing_extra", f"{feature} needs an extra: pip install '.[{extra}]' in Thenar's folder."
    )
