"""The `thenar` command. Every module here is imported, and registers any commands on `app.app`.

This one imports next to nothing, because a failure before `main` begins is out of its reach.
"""

import _thread
import atexit
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from types import FrameType

_FAILED = 2
_OBJECTS_PER_COLLECTION = 50_000  # at the usual 700, a tenth of start-up goes to looking for garbage
_PUT_OFF_SECONDS = 0.02


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default this process's own, and return its exit status.

    A door may be wired to that status, so no failure may end as 0 or 1, as any exception would.
    """
    try:
        if arguments is None:
            _prepare_process()
        from thenar.cli.running import run

        return run(list(sys.argv[1:] if arguments is None else arguments))
    except (Exception, KeyboardInterrupt) as error:
        interrupted = any(isinstance(each, KeyboardInterrupt) for each in (error, error.__context__))
        print("Error:", "Interrupted." if interrupted else f"Thenar cannot start: {error!r}", file=sys.stderr)
        return _FAILED
    finally:
        if arguments is None:  # Python may yet wait for a thread, and would answer Ctrl-C with a traceback.
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _prepare_process() -> None:
    # On its way out Python would search the libraries' many objects for garbage, with a door waiting.
    atexit.register(gc.freeze)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    logging.getLogger("thenar.runtime.jit").setLevel(logging.INFO)  # It says why a first run is slow.
    sys.unraisablehook = _pass_on_interrupts
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller has closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    # A name that the terminal cannot show must not turn a deed that is done into a failure.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _interrupt(_: int, frame: FrameType | None) -> None:
    """An extension module that is interrupted as it loads prints a traceback, so imports finish first."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    _interrupt_later()


def _interrupt_later() -> None:
    threading.Timer(_PUT_OFF_SECONDS, _interrupt_main_thread).start()


def _interrupt_main_thread() -> None:
    """With a real signal where there are any, because only that ends a wait for input."""
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _pass_on_interrupts(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser or callback, and Numba runs many."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        _interrupt_later()
    else:
        sys.__unraisablehook__(lost)
