"""Every failure as a status and one shape of JSON."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from thenar.errors import (
    AlreadyEnrolled,
    GalleryError,
    IdempotencyConflict,
    MethodFault,
    NameTaken,
    NotFound,
    Slowed,
    ThenarError,
    UnusableImage,
)

GALLERY_RETRY_SECONDS = 5
_LONGEST_MESSAGE = 500

_log = logging.getLogger(__name__)


class Refusal(HTTPException):
    """A failure that only the service has. FastAPI lets only an HTTPException out of reading a body."""

    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(status, message, {"Retry-After": str(retry_after)} if retry_after else None)
        self.code = code


def overloaded() -> Refusal:
    return Refusal(503, "overloaded", "The service is busy. Try again in a moment.", retry_after=1)


def unavailable() -> Refusal:
    return Refusal(
        503,
        "unavailable",
        "The gallery is not available. The service's log says why.",
        GALLERY_RETRY_SECONDS,
    )


def reply_to(error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            challenge = {"WWW-Authenticate": "Bearer"} if error.status_code == 401 else None
            return _reply(error.status_code, error.code, error.detail, error.headers or challenge)
        case HTTPException():
            code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
            return _reply(error.status_code, code, f"{error.detail}.", error.headers)
        case RequestValidationError():
            # Not the input itself, which may be an image.
            faults = (f"{'.'.join(map(str, e['loc'][1:])) or 'body'}: {e['msg']}." for e in error.errors())
            return _reply(400, "bad_request", " ".join(faults))
        case Slowed():
            return reply_to(Refusal(429, error.code, error.message, error.retry_after))
        case NotFound():
            return _reply(404, error.code, error.message)
        case AlreadyEnrolled() | NameTaken() | IdempotencyConflict():
            return _reply(409, error.code, error.message)
        case UnusableImage():
            return _reply(422, error.code, error.message)
        case GalleryError() | MethodFault():
            # Its message may name a subject, a file or a host.
            _log.error("%s", error.message)
            return reply_to(unavailable())
        case ThenarError():
            return _reply(400, error.code, error.message)
    _log.error("A request failed.", exc_info=error)
    return _reply(500, "internal", "A fault in Thenar. The service's log has the details.")


def _reply(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    # A message may quote a client, and JSON can carry halves of characters that UTF-8 cannot.
    text = message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
    return JSONResponse({"error": code, "message": text}, status, headers)
