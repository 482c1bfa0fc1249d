"""Multipart forms, read into memory and nowhere else.

FastAPI's own form parameters would spool large images to temporary files, and inspect every field's
type on every request, which takes a tenth as long as a verification.
"""

import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from thenar.server.limits import FORM, MAX_IMAGES, MAX_TEXT_BYTES, is_form
from thenar.server.refusals import Refusal

Form = TypeVar("Form", bound=BaseModel)

_MAX_FIELDS = 20


def described(form: type[BaseModel]) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    return {"requestBody": {"required": True, "content": {FORM: {"schema": form.model_json_schema()}}}}


async def read(request: Request, form: type[Form]) -> Form:
    """The request's fields. A blank one counts as left out, and a repeated one is a list."""
    if not is_form(request.headers):
        raise Refusal(415, "bad_request", f"Send the fields and images as {FORM}.")
    try:
        parts = await _MemoryParser(request).parse()
    except MultiPartException as error:
        raise Refusal(400, "bad_request", error.message) from error
    given: dict[str, list[str | bytes]] = defaultdict(list)
    for name, part in parts.multi_items():
        if not isinstance(part, str):
            with part.file:
                given[name].append(part.file.read())
        elif part:
            given[name].append(part)
    fields = {name: each if name == "image" or len(each) > 1 else each[0] for name, each in given.items()}
    try:
        return form.model_validate(fields)
    except ValidationError as error:
        faults = [{"loc": ("body", *fault["loc"]), "msg": fault["msg"]} for fault in error.errors()]
        raise RequestValidationError(faults) from None


class _MemoryParser(MultiPartParser):
    spool_max_size = 0
    """Starlette moves a part to a temporary file once it passes this size; zero means never."""

    def __init__(self, request: Request) -> None:
        limits = {"max_files": MAX_IMAGES, "max_fields": _MAX_FIELDS, "max_part_size": MAX_TEXT_BYTES}
        super().__init__(request.headers, self._whole(request), **limits)
        self._ended = False

    def on_end(self) -> None:
        self._ended = True

    async def _whole(self, request: Request) -> AsyncGenerator[bytes]:
        """Starlette would drop an unfinished last part, such as a last valid day, without a word."""
        with contextlib.suppress(ClientDisconnect):
            async for chunk in request.stream():
                yield chunk
        if not self._ended:
            raise MultiPartException("The form is cut short.")
