import json
import os
import subprocess
import sys

import pytest

from thenar import synthetic
from thenar.workers import executor


class Site:
    """A real scheduler and its worker processes, on loopback, in a folder of their own."""

    def __init__(self, folder, eventually, protocol="tcp", settings=None):
        self.folder, self.protocol, self.workers = folder, protocol, []
        self._eventually = eventually
        self._environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | (settings or {})
        self.start_scheduler(0)

    def start_scheduler(self, port):
        file = self.folder / "scheduler.json"
        file.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port", str(port), "--scheduler-file", file)
        self._eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def staff(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            options = "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
            self.workers.append(self._start("worker", self.address, *options))

    def kill(self, *processes):
        for process in processes:
            process.kill()
            process.wait()

    def _start(self, role, *options):
        local = "--host", "127.0.0.1", "--protocol", self.protocol, "--dashboard-address", "127.0.0.1:0"
        command = sys.executable, "-m", f"distributed.cli.dask_{role}", "--no-dashboard", *local, *options
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, env=self._environment, stdout=log, stderr=log)


@pytest.fixture(scope="module")
def new_site(tmp_path_factory, eventually):
    sites = []

    def start(*options):
        sites.append(Site(tmp_path_factory.mktemp("cluster"), eventually, *options))
        return sites[-1]

    yield start
    for each in sites:
        each.kill(*each.workers, each.scheduler)


@pytest.fixture(scope="module")
def site(new_site):
    return new_site()


@pytest.fixture
def pool(site, eventually):
    """A cluster with two workers, whatever the last test did to them."""
    site.staff(2)
    with executor(site.address) as cluster:
        eventually(lambda: cluster.width == 2)
        yield cluster


@pytest.fixture
def people(tmp_path, monkeypatch):
    """Two shots each of 12 people, by a relative path that means nothing to the workers."""
    monkeypatch.chdir(tmp_path)
    for person in range(12):
        (folder := tmp_path / "people" / f"member-{person:02}").mkdir(parents=True)
        for shot in range(2):
            (folder / f"{shot}.png").write_bytes(synthetic.capture("vein-crop", person, shot).png())
    (folder / "broken.png").write_bytes(b"not a picture")
    return "people"
