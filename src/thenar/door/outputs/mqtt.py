"""Decisions, prompts and the door's state, for an MQTT broker."""

import contextlib
import json
import queue
import threading
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from thenar.door.outputs import Output, facts
from thenar.door.visits import Answer, Prompt
from thenar.errors import Unavailable, UsageError

PORTS = {"mqtt": 1883, "mqtts": 8883}
USUAL_TOPIC = "thenar/door"
KEEPALIVE_SECONDS = 10
PATIENCE_SECONDS = 2


class Mqtt(Output):
    """`address` is mqtt://USER:PASSWORD@HOST:PORT/TOPIC, or the same with mqtts."""

    outlet = "mqtt"

    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            self._topic = unquote(parts.path).strip("/") or USUAL_TOPIC
            port = parts.port or PORTS[parts.scheme]
            if parts.scheme not in PORTS or not parts.hostname or {*"+#"} & {*self._topic}:
                raise ValueError
        except (KeyError, ValueError):
            raise UsageError(
                "bad_mqtt", "Name the broker as mqtt://HOST/TOPIC or mqtts://HOST/TOPIC."
            ) from None
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        self._tried = threading.Event()
        self._prompt: Prompt | None = None
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._topic}/status", "offline", retain=True)
        client.on_connect = self._connected
        client.reconnect_delay_set(max_delay=KEEPALIVE_SECONDS)
        client.connect_async(parts.hostname, port, KEEPALIVE_SECONDS)
        client.loop_start()
        self._tried.wait(PATIENCE_SECONDS)

    @property
    def works(self) -> bool:
        return self._client.is_connected()

    def show(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._client.publish(f"{self._topic}/prompt", json.dumps(vars(prompt)), retain=True)

    def act(self, answer: Answer) -> bool:
        """Sent at most once and never kept: a door that opens late opens for someone else."""
        if sent := self.works:
            self._client.publish(f"{self._topic}/decision", json.dumps(facts(answer)), qos=0)
        if answer.accepted and answer.door != "opened" and not (sent and self._has_caught_up()):
            raise Unavailable("The MQTT broker cannot be reached, or refuses this door.")
        return False

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # There is no connection.
            self._client.publish(f"{self._topic}/status", "offline", retain=True).wait_for_publish(
                PATIENCE_SECONDS
            )
        self._client.disconnect()
        self._client.loop_stop()
        self._client.on_connect = self._client.on_unsubscribe = None

    def _has_caught_up(self) -> bool:
        """Whether the broker answers a further packet. To have the decision acknowledged would resend it later."""
        answered = queue.SimpleQueue[int | None]()
        self._client.on_unsubscribe = lambda _, __, number, *___: answered.put(number)
        _, asked = self._client.unsubscribe(self._topic)
        with contextlib.suppress(queue.Empty):
            while answered.get(timeout=PATIENCE_SECONDS) != asked:
                pass  # The late answer to an earlier packet.
            return True
        return False

    def _connected(self, *_: object) -> None:
        self._client.publish(f"{self._topic}/status", "online", retain=True)
        if self._prompt:  # The broker may still hold one from before the outage.
            self.show(self._prompt)
        self._tried.set()
