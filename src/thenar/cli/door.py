"""`thenar door` and `thenar cameras`."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import RECOGNISE, app, example
from thenar.cli.arguments import open_gallery, open_records
from thenar.cli.options import DoorTraitOption, GalleryOption, JsonOption
from thenar.cli.printing import note, report, table
from thenar.door.wiring import Bus, Wiring
from thenar.errors import UsageError, missing_extra

if TYPE_CHECKING:
    from thenar.door.outputs import Output
    from thenar.door.visits import Decider

_PINS, _BUS = "Relay and lights, by GPIO number", "MQTT and OSDP"


@app.command(
    epilog=example(
        "thenar door --camera 0 --gallery club.db --relay 17",
        "thenar door --camera visit.mp4 --server https://door.example.org --json",
    ),
    rich_help_panel=RECOGNISE,
)
def door(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Option(
            "--camera", envvar="THENAR_CAMERA", help="A number, device file, video file or RTSP address."
        ),
    ],
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Ask this server, with the key in THENAR_API_KEY.")
    ] = None,
    location: GalleryOption = None,
    name: Annotated[
        str | None, typer.Option("--door", help="Whose groups and hours apply, with a gallery.")
    ] = None,
    trait: DoorTraitOption = None,
    far: Annotated[float | None, typer.Option(help="False accept rate of a visit's decision.")] = None,
    mirrored: Annotated[bool, typer.Option("--mirrored", help="The camera mirrors: undo that.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each decision.")] = False,
    relay: Annotated[int | None, typer.Option(help="Closes on an accept.", rich_help_panel=_PINS)] = None,
    relay_low: Annotated[
        bool, typer.Option("--relay-low", help="The relay closes on a low pin.", rich_help_panel=_PINS)
    ] = False,
    open_seconds: Annotated[
        float, typer.Option(min=0.05, max=60, help="How long it stays closed.", rich_help_panel=_PINS)
    ] = Wiring.open_seconds,
    green: Annotated[int | None, typer.Option(help="Lit on an accept.", rich_help_panel=_PINS)] = None,
    red: Annotated[int | None, typer.Option(help="Lit on a refusal.", rich_help_panel=_PINS)] = None,
    amber: Annotated[int | None, typer.Option(help="Shows the prompt.", rich_help_panel=_PINS)] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(envvar="THENAR_MQTT", help="As `mqtt://HOST/TOPIC`.", rich_help_panel=_BUS),
    ] = None,
    osdp: Annotated[
        str | None,
        typer.Option(help="Be a reader on this serial device, with THENAR_OSDP_KEY.", rich_help_panel=_BUS),
    ] = None,
    osdp_address: Annotated[
        int, typer.Option(min=0, max=126, help="On the bus.", rich_help_panel=_BUS)
    ] = Bus.address,
    osdp_baud: Annotated[int, typer.Option(min=9600, help="Of the bus.", rich_help_panel=_BUS)] = Bus.baud,
    card_bits: Annotated[
        int, typer.Option(help="Wiegand 26, 34 or 37.", rich_help_panel=_BUS)
    ] = Bus.card_bits,
) -> None:
    """Watch a camera and decide each visit, until stopped or until a video file ends."""
    typed = context.get_parameter_source("location")
    if server and (name or (typed and typed.name == "COMMANDLINE")):
        raise UsageError("usage", "--server takes neither --gallery nor --door: its key belongs to a door.")
    from thenar.door import camera
    from thenar.door.running import Doorkeeper

    with contextlib.ExitStack() as stack:
        frames = stack.enter_context(contextlib.closing(camera.frames(source)))
        # Before the outputs, since a controller gives up on a reader that is busy warming up.
        decider = _decider(stack, server, location, name, trait, far)
        outputs: list[Output] = []

        def connect(output: "Output") -> None:
            outputs.append(stack.enter_context(contextlib.closing(output)))

        with _door_extra():
            if (relay, green, red, amber) != (None,) * 4:
                from thenar.door.outputs.pins import Pins

                connect(Pins(Wiring(relay, green, red, amber, relay_low, open_seconds)))
            if osdp:
                from thenar.door.outputs.osdp import Reader

                bus = Bus(osdp, osdp_address, osdp_baud, card_bits)
                connect(Reader(bus, os.environ.get("THENAR_OSDP_KEY", "")))
            if mqtt:
                from thenar.door.outputs.mqtt import Mqtt

                connect(Mqtt(mqtt))
        visited = threading.Event()
        connect(_lines(as_json, visited))
        running = Doorkeeper(decider, outputs, mirrored=mirrored)
        # So that systemd's stop, too, releases the relay.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        with contextlib.suppress(KeyboardInterrupt):
            running.run(frames)
            if running.failure:
                raise running.failure
            if not visited.is_set():
                note(
                    "The file ended with no visit. A door needs a video in which a hand is held up for a few seconds."
                )


@app.command(epilog=example("thenar cameras"))
def cameras(location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Show when each camera door last reported, and which of its outputs did not work."""
    with open_records(location) as gallery:
        found = gallery.cameras.list()
    rows = [
        (each.name, each.door, f"{each.seen:%Y-%m-%d %H:%M:%S}", ", ".join(each.faults)) for each in found
    ]
    report(
        {"cameras": [vars(each) for each in found]},
        table(("camera", "door", "last seen", "faults"), rows),
        as_json,
    )


def _decider(
    stack: contextlib.ExitStack,
    server: str | None,
    location: str | None,
    door: str | None,
    trait: str | None,
    far: float | None,
) -> "Decider":
    if server:
        with _door_extra():
            from thenar.door.remote import Remote
        from thenar.members import rehearsal

        remote = Remote(server, os.environ.get("THENAR_API_KEY", ""), trait, far)
        stack.enter_context(contextlib.closing(remote))
        rehearsal.matching()  # The loop tells one hand from the next.
        return remote
    from thenar.door.local import Local

    gallery = stack.enter_context(open_gallery(location))
    local = Local(gallery, door, trait, far)
    gallery.warm()
    return local


def _lines(as_json: bool, visited: threading.Event) -> "Output":
    from thenar.door import visits
    from thenar.door.outputs import Output, facts

    class Lines(Output):
        def show(self, prompt: visits.Prompt) -> None:
            if sys.stderr.isatty() or prompt == visits.NO_CAMERA:
                note(f"{prompt.message}.")

        def act(self, answer: visits.Answer) -> bool:
            visited.set()
            told = facts(answer)
            outcome = f"accepted {answer.subject}" if answer.accepted else f"refused: {answer.reason}"
            if answer.door == "failed":
                outcome += ", but an output failed"
            report(told, f"{told['time']}  {outcome}", as_json)
            sys.stdout.flush()
            return False

    return Lines()


@contextlib.contextmanager
def _door_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra("This door", "door") from error
