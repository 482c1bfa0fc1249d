import contextlib
import datetime
import ipaddress
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from thenar.cli import main
from thenar.gallery import Gallery


@contextlib.contextmanager
def serving(*options):
    """`thenar serve` as a process. Gives what it printed, which ends with its address."""
    command = [Path(sys.executable).with_name("thenar"), "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while "Serving on" not in printed:
                printed += (line := process.stdout.readline())
                assert line, "The service did not start."
            yield printed
        finally:
            process.terminate()
    assert process.returncode == 0


def self_signed(file):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=club")
    today, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


def test_a_first_start_prints_a_key_once_and_a_second_speaks_tls(tmp_path, hand):
    with serving() as printed:
        key, url = (line.split()[-1] for line in printed.splitlines())
        assert url.startswith("http://127.0.0.1:")
        headers = {"Authorization": f"Bearer {key}"}
        form = {"data": {"subject": "member-1", "trait": "vein-crop"}, "files": {"image": hand(1)}}
        httpx.post(f"{url}/v1/enroll", headers=headers, timeout=300, **form).raise_for_status()
    pem = self_signed(tmp_path / "club.pem")
    with serving("--tls-cert", pem) as printed:
        assert printed.startswith("Serving on https://127.0.0.1:")
        with httpx.Client(verify=ssl.create_default_context(cafile=pem), timeout=300) as client:
            form["files"] = {"image": hand(1, 1)}
            reply = client.post(f"{printed.split()[-1]}/v1/verify", headers=headers, **form)
        assert reply.json()["accepted"]


def test_a_start_that_fails_says_why_and_keeps_the_first_key(tmp_path, hand, capsys, relay, monkeypatch):
    monkeypatch.delenv("THENAR_WEBHOOK_SECRET", raising=False)
    (tmp_path / "junk.pem").write_text("junk")
    with Gallery() as gallery, socket.create_server(("127.0.0.1", 0)) as taken:
        gallery.enroll("member-1", hand(1), trait="vein-crop")
        port = ["--port", str(taken.getsockname()[1])]
        for options, cause in [
            ([], "Cannot listen"),
            (["--tls-cert", str(tmp_path / "junk.pem")], "PEM"),
            (["--tls-key", str(tmp_path / "junk.pem")], "--tls-cert"),
            (["--far", "0.5"], "false accept rate"),
            (["--webhook", relay.url], "THENAR_WEBHOOK_SECRET"),
        ]:
            assert main(["serve", *port, *options]) == 2
            assert cause in capsys.readouterr().err
        assert gallery.keys.list() == []


def test_the_service_does_not_replace_a_lost_gallery_with_an_empty_one(tmp_path, capsys):
    Gallery(tmp_path / "club.db").close()
    (tmp_path / "club.db").unlink()
    assert main(["serve", "--gallery", str(tmp_path / "club.db"), "--port", "0"]) == 2
    assert "is gone" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def keys(tmp_path, ask):
    return lambda *words: ask("keys", *words, "--gallery", tmp_path / "club.db")


def test_keys_are_made_listed_and_revoked(keys, tmp_path):
    assert keys("list")[1]["error"] == "no_gallery"
    _, made = keys("create", "--role", "terminal", "--name", "front-door")
    assert made["key"].encode() not in b"".join(file.read_bytes() for file in tmp_path.glob("club.db*"))
    assert keys("create", "--role", "boss")[1]["error"] == "unknown_role"
    with Gallery(tmp_path / "club.db") as gallery:
        assert gallery.keys.authenticate(made["key"]).role == "terminal"
        assert keys("revoke", made["id"])[0] == 0
        assert gallery.keys.authenticate(made["key"]) is None
    assert keys("revoke", "000")[1]["error"] == "unknown_key"
    assert [(key["name"], key["revoked"]) for key in keys("list")[1]["keys"]] == [("front-door", True)]
