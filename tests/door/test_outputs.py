import contextlib
import json
import os
import queue
import shutil
import signal
import socket
import subprocess

import gpiozero
import osdp
import pytest
from gpiozero.pins.mock import MockFactory
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client

from thenar.door import visits
from thenar.door.outputs import mqtt
from thenar.door.outputs.mqtt import Mqtt
from thenar.door.outputs.osdp import Reader, wiegand
from thenar.door.outputs.pins import Pins
from thenar.door.visits import Answer
from thenar.door.wiring import Bus, Wiring
from thenar.errors import ThenarError

ACCEPT, REFUSAL = Answer(True, None, "ann", "12-3456"), Answer(False, "not_live", None)
KEY = "00112233445566778899aabbccddeeff"


@pytest.mark.parametrize("low", [False, True])
def test_the_relay_closes_for_an_accept_alone_and_opens_again(monkeypatch, eventually, low):
    monkeypatch.setattr(gpiozero.Device, "pin_factory", MockFactory())
    relay, red, amber = map(gpiozero.Device.pin_factory.pin, (17, 22, 23))
    with contextlib.closing(Pins(Wiring(17, 27, 22, 23, low, open_seconds=0.05))) as pins:
        relay.clear_states()
        pins.show(visits.HOLD)
        assert amber.state
        assert not pins.act(REFUSAL)
        eventually(lambda: any(change.state for change in red.states))
        assert [change.state for change in relay.states] == [low]
        assert pins.act(ACCEPT)
        eventually(lambda: [change.state for change in relay.states] == [low, not low, low])


@pytest.mark.parametrize("fault", [lambda *_: None, lambda *_: os.read(-1, 1)], ids=["stuck", "error"])
def test_a_relay_whose_pin_does_not_switch_has_not_opened(monkeypatch, fault):
    monkeypatch.setattr(gpiozero.Device, "pin_factory", MockFactory())
    with contextlib.closing(Pins(Wiring(17, open_seconds=0.05))) as pins:
        with monkeypatch.context() as broken:
            broken.setattr(gpiozero.Device.pin_factory.pin(17), "_set_state", fault)
            with pytest.raises(ThenarError, match="relay"):
                pins.act(ACCEPT)
            assert not pins.works
        assert (pins.act(ACCEPT), pins.works) == (True, True)


@pytest.fixture
def broker(tmp_path, eventually):
    """`with broker() as hear:` runs Mosquitto on loopback, at `broker.address`."""
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("mosquitto is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    @contextlib.contextmanager
    def running():
        heard, listener = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
        with subprocess.Popen(
            [program, "-c", tmp_path / "broker.conf"], stderr=subprocess.DEVNULL
        ) as process:
            try:
                eventually(listening)
                listener.on_message = lambda _, __, message: heard.put((message.topic, message.payload))
                listener.connect("127.0.0.1", port)
                listener.subscribe("club/front/#")
                listener.loop_start()
                running.process = process
                yield lambda: heard.get(timeout=60)
            finally:
                listener.disconnect()
                listener.loop_stop()
                process.terminate()

    running.address = f"mqtt://127.0.0.1:{port}/club/front"
    return running


def test_mqtt_tells_of_decisions_and_never_of_old_ones(broker):
    door = Mqtt(broker.address)
    assert not door.works
    with pytest.raises(ThenarError, match="broker"):
        door.act(ACCEPT)
    door.show(visits.SHOW)
    with broker() as hear:
        told = dict([hear(), hear()])
        assert told["club/front/status"] == b"online"
        assert json.loads(told["club/front/prompt"])["code"] == "show_hand"
        door.act(REFUSAL)
        topic, told = hear()
        assert (topic, json.loads(told)["reason"]) == ("club/front/decision", "not_live")
        door.close()
        assert hear() == ("club/front/status", b"offline")


def test_an_accept_counts_as_sent_only_if_the_broker_still_answers(broker, monkeypatch):
    with broker() as hear, contextlib.closing(Mqtt(broker.address)) as door:
        assert hear() == ("club/front/status", b"online")
        with monkeypatch.context() as patient:
            patient.setattr(mqtt, "PATIENCE_SECONDS", 60)
            door.act(ACCEPT)
        assert json.loads(hear()[1])["subject"] == "ann"
        broker.process.send_signal(signal.SIGSTOP)
        os.waitpid(broker.process.pid, os.WUNTRACED)
        try:
            with pytest.raises(ThenarError, match="broker"):
                door.act(ACCEPT)
        finally:
            broker.process.send_signal(signal.SIGCONT)


class Wire(osdp.Channel):
    def __init__(self, descriptor):
        self.descriptor, self.heard, self.sent = descriptor, b"", []
        os.set_blocking(descriptor, False)

    def read(self, max_bytes):
        with contextlib.suppress(OSError):
            self.heard += (data := os.read(self.descriptor, max_bytes))
            return data
        return b""

    def write(self, buf):
        self.sent.append(bytes(buf))
        return os.write(self.descriptor, buf)

    def flush(self):
        pass


@contextlib.contextmanager
def bus(key):
    """Our reader, and libosdp's control panel at the other end of a pseudo-terminal."""
    ours, theirs = os.openpty()
    with contextlib.ExitStack() as stack:
        for descriptor in (ours, theirs):
            stack.callback(os.close, descriptor)
        reader = stack.enter_context(contextlib.closing(Reader(Bus(os.ttyname(theirs), 5), KEY)))
        wire = Wire(ours)
        panel = osdp.ControlPanel([osdp.PDInfo(5, wire, key and bytes.fromhex(key))], osdp.LogLevel.Emergency)
        panel.start()
        stack.callback(panel.teardown)
        yield reader, panel, wire


def test_the_controller_gets_the_card_over_the_secure_channel(eventually):
    with bus(KEY) as (reader, panel, wire):
        eventually(lambda: panel.is_sc_active(5) and reader.works)
        reader.act(REFUSAL)
        reader.act(ACCEPT)
        card = panel.get_event(5, timeout=60)
        assert (card.bits, f"{int.from_bytes(card.data):032b}"[:26]) == (26, f"0{12:08b}{3456:016b}1")
        assert card.data not in wire.heard
        assert panel.get_event(5, timeout=0.2) is None


def test_a_door_that_stalls_is_not_given_up_by_its_controller(eventually):
    with bus(KEY) as (reader, panel, wire):
        eventually(lambda: panel.is_sc_active(5) and reader.works)
        with reader._reader.lock:
            before = len(wire.sent)
            eventually(lambda: len(wire.sent) > before + 1 and wire.sent[-1] == wire.sent[-2])
        eventually(lambda: len(set(wire.sent[before:])) > 5)
        assert panel.is_sc_active(5)


@pytest.mark.parametrize("key", [None, "f" * 32])
def test_a_controller_without_the_key_gets_no_card(eventually, key):
    with bus(key) as (reader, panel, wire):
        eventually(lambda: wire.heard)
        assert not reader.works
        with pytest.raises(ThenarError, match="controller"):
            reader.act(ACCEPT)
        assert panel.get_event(5, timeout=0.2) is None


@given(st.sampled_from([26, 34, 37]), st.data())
def test_a_card_keeps_its_number_between_two_parity_bits(bits, data):
    number = data.draw(st.integers(0, 2 ** (bits - 2) - 1))
    sent = "".join(f"{byte:08b}" for byte in wiegand(str(number), bits))[:bits]
    half = (bits + 1) // 2
    assert (int(sent[1:-1], 2), sent[:half].count("1") % 2, sent[-half:].count("1") % 2) == (number, 0, 1)


@pytest.mark.parametrize("card", [None, "A7", str(2**24), "256-1", "1-65536"])
def test_a_card_is_never_cut_to_fit(card):
    with pytest.raises(ThenarError, match="card number"):
        wiegand(card, 26)
