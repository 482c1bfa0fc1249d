"""What Prometheus reads. No label holds a subject's name, or anything that a terminal chose."""

from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from thenar.access.cameras import Camera

_BUCKET_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self, requests_in_progress: Callable[[], float]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge(
            "thenar_requests_in_progress", "Being read, waiting or running.", registry=registry
        ).set_function(requests_in_progress)
        self.requests = Counter(
            "thenar_requests", "Requests answered.", ["route", "status", "door"], registry=registry
        )
        self.seconds = Histogram(
            "thenar_request_seconds", "Time to answer.", ["route"], buckets=_BUCKET_SECONDS, registry=registry
        )
        self.decisions = Counter(
            "thenar_decisions", "Decisions made.", ["action", "outcome", "door"], registry=registry
        )
        self.webhooks = Counter(
            "thenar_webhooks", "Calls to the door.", ["outcome", "door"], registry=registry
        )
        self._seen = Gauge(
            "thenar_camera_last_seen_seconds", "Since 1970.", ["camera", "door"], registry=registry
        )
        self._faults = Gauge(
            "thenar_camera_faults", "Outputs that did not work then.", ["camera", "door"], registry=registry
        )

    def text(self, cameras: Iterable[Camera]) -> bytes:
        self._seen.clear()
        self._faults.clear()
        for camera in cameras:
            self._seen.labels(camera.name, camera.door or "").set(camera.seen.timestamp())
            self._faults.labels(camera.name, camera.door or "").set(len(camera.faults))
        return generate_latest(self._registry)
