import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import dask.config
import distributed
import httpx
import pytest

import thenar
from thenar import cli, images, synthetic
from thenar.comparing import batch, registry
from thenar.errors import ClusterError, GalleryError, ThenarError
from thenar.gallery import Gallery
from thenar.methods.templates import Template
from thenar.runtime import cluster
from thenar.search import Index, ShardLost, index
from thenar.workers import executor

TRAIT = "vein-crop"
METHOD = registry.get_method(TRAIT)


@functools.cache
def hand(person, shot=0):
    return synthetic.capture(TRAIT, person, shot).pixels


@functools.cache
def crop(person, shot=0):
    return METHOD.extract(images.load(hand(person, shot)))


def rooms(site):
    """How many objects each worker holds, by process id."""
    with distributed.Client(site.address, set_as_default=False) as client:
        return dict(client.run(lambda: (os.getpid(), len(cluster._ROOMS))).values())


def kill_a_holder(site):
    held = rooms(site)
    site.kill(next(worker for worker in site.workers if held.get(worker.pid)))


@pytest.fixture
def tiny_shards(monkeypatch):
    monkeypatch.setattr(index, "CAPACITY", 4)
    monkeypatch.setattr(index, "SMALL", 8)


def test_commands_give_the_local_results(site, pool, people, capsys):
    def results(name, *where):
        def run(*words):
            status = cli.main([*words, "--trait", TRAIT, "--json", *where])
            return status, json.loads(capsys.readouterr().out)

        gallery = "--gallery", f"{name}.db"
        enrolled = run("enroll", "--from", people, *gallery)
        run("enroll", "--from", people, "--allow-duplicate", *gallery)
        run("score", people, people, "--out", f"{name}.csv")
        evaluated = run("evaluate", people, "--report", f"{name}.html")[1]["results"]
        rates = [result["rates"] for result in evaluated]
        return enrolled, Path(f"{name}.csv").read_text(), rates, run("duplicates", *gallery)

    shutil.copytree(f"{people}/member-03", f"{people}/twin")
    local = results("local")
    assert results("remote", "--scheduler", site.address) == local
    assert "broken.png" in str(local[0])
    assert local[1].count("\n") == 27 * 27 + 1
    assert local[2]
    assert "twin" in str(local[3])


def test_a_missing_file_is_named_as_it_is_locally(pool):
    messages = []
    for where in (None, pool):
        with pytest.raises(ThenarError, match=r"absent\.png") as caught:
            list(batch.extract_all(METHOD, ["absent.png"], pool=where))
        messages.append((type(caught.value), caught.value.code, caught.value.message))
    assert messages[0] == messages[1]


def test_results_are_sealed_while_dask_holds_them():
    task = cluster._Task(cluster.cloudpickle.dumps(lambda: b"template" * 9), bytes(32))
    assert b"template" not in task()


@pytest.mark.parametrize("name", ["default", "radon"])
def test_shards_live_on_the_workers_and_give_the_local_results(site, pool, tiny_shards, eventually, name):
    method = registry.get_method(TRAIT, name)
    templates = [method.extract(images.load(hand(person))) for person in range(14)]
    probe = method.extract(images.load(hand(5, 1)))
    eventually(lambda: not any(rooms(site).values()))
    found = []
    for where in (None, pool):
        spread = Index(method, where)
        spread.add(enumerate(map(Template.to_bytes, templates)))
        spread.remove([0, 6, 13])
        spread.add([(20, templates[0].to_bytes()), (1, templates[13].to_bytes())])
        found.append(
            (spread.search(probe, 20), spread.neighbours([(5, templates[5], [5]), (99, probe, [])], 3))
        )
    assert found[0] == found[1]
    assert len(found[0][0]) == 12
    assert list(rooms(site).values()) == [2, 2]
    del spread
    eventually(lambda: not any(rooms(site).values()))


def test_scores_survive_a_worker_with_nothing_lost_or_doubled(site, pool, monkeypatch):
    monkeypatch.setattr(batch, "_TILE", 2)
    templates = [crop(person) for person in range(14)]
    bands = batch.score_rows(METHOD, templates, templates, pool)
    rows = next(bands).tolist()
    site.kill(site.workers[0])
    rows += [row for band in bands for row in band.tolist()]
    assert rows == METHOD.compare(templates, templates).tolist()


def test_an_index_gives_no_answer_until_its_lost_shards_are_restored(site, pool, tiny_shards):
    held, spread = {key: crop(key).to_bytes() for key in range(12)}, Index(METHOD, pool)
    spread.add(held.items())
    kill_a_holder(site)
    for _ in range(2):
        with pytest.raises(ShardLost):
            spread.search(crop(0, 1), 1)
    spread.remove([1, 5, 9])
    spread.add([(12, crop(12).to_bytes())])
    spread.restore(lambda keys: {key: crop(key).to_bytes() for key in keys})
    assert {key for key, _ in spread.search(crop(0, 1), 99)} == {*range(13)} - {1, 5, 9}


def test_enrolment_survives_a_worker_with_nothing_lost_or_doubled(site, pool, tiny_shards, tmp_path):
    def killing(results):
        for number, result in enumerate(results):
            if number == 6:
                kill_a_holder(site)
            yield result

    everyone = {f"member-{person:02}": hand(person) for person in range(20)}
    twins = {f"twin-{person}": hand(person, 1) for person in (0, 5)}
    with Gallery(tmp_path / "club.db", pool=pool) as gallery:
        results = gallery.enroll_many(everyone | twins, trait=TRAIT, progress=killing)
        assert [result.refusal and result.refusal.code for result in results] == 20 * [None] + 2 * [
            "duplicate"
        ]
        assert [subject.name for subject in gallery.subjects()] == list(everyone)
        assert sum(event.action == "enroll" for event in gallery.log()) == 20


def test_a_gallery_reloads_lost_shards_or_fails_but_never_says_nobody(
    site, pool, tiny_shards, tmp_path, monkeypatch, eventually
):
    names = [f"member-{person}" for person in range(12)]
    with Gallery(tmp_path / "club.db", pool=pool) as gallery:

        def everyone():
            return [gallery.identify(hand(person, 1)).subject for person in range(12)]

        gallery.enroll_many({name: hand(person) for person, name in enumerate(names)}, trait=TRAIT)
        gallery.enroll("twin", hand(20), allow_duplicate=True)
        gallery.enroll("other-twin", hand(20, 1), allow_duplicate=True)
        assert everyone() == names
        kill_a_holder(site)
        assert [(pair.first, pair.second) for pair in gallery.duplicates()] == [("other-twin", "twin")]
        assert everyone() == names

        site.kill(*site.workers)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "NO_WORKERS_SECONDS", 0.5)
            with pytest.raises(GalleryError, match="no workers"):
                gallery.identify(hand(0, 1))
        gallery.remove(names[0])
        site.staff(1)
        eventually(lambda: rooms(site))
        assert everyone() == [None, *names[1:]]
    eventually(lambda: not any(rooms(site).values()))


def test_serve_keeps_its_index_on_the_workers_until_it_dies(site, pool, tmp_path, eventually):
    with Gallery(tmp_path / "club.db") as gallery:
        gallery.enroll_many({f"member-{person}": hand(person) for person in range(3)}, trait=TRAIT)
        headers = {"Authorization": f"Bearer {gallery.keys.create('terminal', 'door')[1]}"}
    eventually(lambda: not any(rooms(site).values()))
    options = "--gallery", tmp_path / "club.db", "--port", "0", "--scheduler", site.address
    command = sys.executable, "-m", "thenar", "serve", *options
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stdout if line.startswith("Serving")).split()[-1]
            kill_a_holder(site)
            files = {"image": synthetic.capture(TRAIT, 1, 1).png()}
            reply = httpx.post(
                f"{url}/v1/identify", headers=headers, files=files, timeout=60, trust_env=False
            )
            assert reply.json()["subject"] == "member-1"
            assert sum(rooms(site).values()) == 1
        finally:
            server.kill()
    eventually(lambda: not any(rooms(site).values()))


def test_work_fails_without_the_scheduler_and_goes_on_when_it_is_back(new_site, eventually):
    site = new_site()
    with executor(site.address) as pool:
        waiting = pool.submit(abs, -1)
        site.kill(site.scheduler)
        with pytest.raises(ClusterError):
            waiting.result(60)
        eventually(lambda: pool._client.status == "closed")
        with pytest.raises(ClusterError):
            pool.submit(abs, -1).result(60)
        site.start_scheduler(site.address.rpartition(":")[2])
        site.staff(1)
        assert pool.submit(abs, -2).result(60) == 2


def test_tls_follows_the_settings_of_dask(new_site, tmp_path, monkeypatch):
    def settings(name):
        made, folder = distributed.Security.temporary(), tmp_path / name
        folder.mkdir()
        (folder / "cert").write_text(made.tls_ca_file)
        (folder / "key").write_text(made.tls_client_key)
        roles = ("client", "scheduler", "worker")
        files = {f"{role}.{part}": folder / part for role in roles for part in ("cert", "key")}
        files["ca-file"] = folder / "cert"
        return {f"distributed.comm.tls.{name}": str(file) for name, file in files.items()}

    ours = settings("ours")
    variables = {f"DASK_{name.upper().replace('.', '__').replace('-', '_')}": ours[name] for name in ours}
    site = new_site("tls", variables)
    site.staff(1)
    assert site.address.startswith("tls://")
    with dask.config.set(ours), executor(site.address) as pool:
        assert pool.submit(abs, -1).result(60) == 1
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    for wrong in ({}, settings("theirs")):
        refused = pytest.raises(ClusterError, match="certificates")
        with dask.config.set(wrong), refused, executor(site.address):
            pass


@pytest.mark.parametrize("protocol", ["tcp", "tls"])
def test_a_failed_connection_leaves_no_thread_behind(protocol, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    before = set(threading.enumerate())
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"{protocol}://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ClusterError), executor(address):
            pass
    assert not {"IO loop", "thenar-cluster"} & {thread.name for thread in set(threading.enumerate()) - before}


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}", " "])
def test_an_unreachable_scheduler_is_named(address, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = address.format(port=ours.getsockname()[1])
        with pytest.raises(ThenarError, match="scheduler") as caught, executor(address):
            pass
    assert repr(address) in caught.value.message


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "thenar.runtime.cluster")
    monkeypatch.delattr(thenar.runtime, "cluster")
    with pytest.raises(ThenarError, match=r"pip install '\.\[cluster\]'"), executor("unused"):
        pass
