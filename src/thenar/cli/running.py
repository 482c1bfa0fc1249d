"""Run one command, and turn whatever comes of it into a message and an exit status."""

import contextlib
import importlib
import itertools
import logging
import os
import pkgutil
import sys

import typer

from thenar import cli
from thenar.cli.app import Status, app
from thenar.cli.printing import note, report
from thenar.errors import ThenarError, UnusableImage


class _Notes(logging.Handler):
    """Shows warnings as plain messages."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            note(self.format(record))


def run(words: list[str]) -> int:
    """The exit status. Typer's own handler, which exits 1 on a closed pipe or prompt, is bypassed."""
    logger, notes = logging.getLogger("thenar"), _Notes()
    logger.setLevel(logging.DEBUG if os.environ.get("THENAR_DEBUG") else logging.NOTSET)
    logging.root.addHandler(notes)
    try:
        status = _invoke(words)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        logger.debug("The command failed", exc_info=True)
        # Read from the words themselves, because parsing them may be what failed.
        _refuse(_explained(error), "--json" in itertools.takewhile("--".__ne__, words))
        return Status.UNUSABLE if isinstance(error, UnusableImage) else Status.FAILED
    finally:
        logging.root.removeHandler(notes)
    return status


def _invoke(words: list[str]) -> int:
    for module in pkgutil.iter_modules(cli.__path__):
        importlib.import_module(f"{cli.__name__}.{module.name}")
    command = typer.main.get_command(app)
    try:
        with command.make_context("thenar", words.copy() or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as stop:
        # Otherwise `thenar verify "$name" hand.png` would open the door to someone called --help.
        return stop.exit_code or (Status.DONE if _only_asks_for_help(command, words) else Status.FAILED)
    except SystemExit as stop:  # Rich and Uvicorn give up this way, with status 1.
        if stop.code:
            raise ThenarError("stopped", "The command could not go on.") from stop
    return Status.DONE


def _only_asks_for_help(command: object, words: list[str]) -> bool:
    for word in words[:-1]:
        command = getattr(command, "commands", {}).get(word)
    return bool(words and command)


def _explained(error: BaseException) -> ThenarError:
    match error:
        case ThenarError():
            return error
        case KeyboardInterrupt() | typer.Abort():
            return ThenarError("interrupted", "Interrupted.")
        case Exception() if isinstance(error.__context__, KeyboardInterrupt):
            return _explained(error.__context__)
        case typer.TyperException():
            return ThenarError("usage", f"{error.format_message()} See --help.")
        case OSError(strerror=str(cause)):
            return ThenarError("system", f"{cause}: {error.filename}" if error.filename else f"{cause}.")
        case MemoryError():
            return ThenarError("out_of_memory", "There is not enough memory.")
    return ThenarError(
        "internal", f"A fault in Thenar: {type(error).__name__}: {error}. THENAR_DEBUG=1 shows where."
    )


def _refuse(error: ThenarError, as_json: bool) -> None:
    with contextlib.suppress(OSError):
        note(f"Error: {error.message}")
    try:
        if as_json:
            report({"error": error.code, "message": error.message}, "", as_json)
        sys.stdout.flush()
    except OSError:
        # Python flushes once more as it exits, and would replace the status if that failed too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
