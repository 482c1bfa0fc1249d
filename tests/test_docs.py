"""The manual is true: its examples run on generated images, and what it names and links to exists."""

import contextlib
import functools
import hmac
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image

from thenar import synthetic
from thenar.cli import main
from thenar.cli.app import app
from thenar.upkeep import roster

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
TRAIT = re.compile(r"""\btrait[ =]"?([a-z-]+)""")

# What the examples take for granted: which shot of one person a file is, and how many people a folder has.
SHOTS = {"first": 0, "a": 0, "thumb": 0, "today": 1, "b": 1}
FOLDERS = {"dataset": 12, "hands": 12, "labelled": 48, "enrolled": 2, "presented": 2, "members": 2}
PEOPLE_TO_CALIBRATE = 48

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def shell_lines(code):
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@functools.cache
def commands():
    with contextlib.redirect_stdout(io.StringIO()):
        main(["--help"])  # Commands register themselves on the first run.
    return typer.main.get_command(app)


def options(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union({"--help"}, *map(options, getattr(command, "commands", {}).values()))


def check_usage(command, words):
    words = list(words)
    while hasattr(command, "commands") and words and words[0] not in ("COMMAND", "--help", "--version"):
        command = command.commands[words.pop(0)]
    assert set(re.findall(r"--[a-z][a-z-]*", " ".join(words))) <= options(command), words


@every_page
def test_commands_and_options_exist(page):
    text = page.read_text().replace("\\\n", " ")
    code = [body for language, body in FENCE.findall(text) if language in ("sh", "ini")]
    code += re.findall(r"`([^`]+)`", prose(page))
    for piece in code:
        for found in re.findall(r"(?:^|\| |bin/)thenar ([^|#\n]+)", piece, re.MULTILINE):
            check_usage(commands(), found.split())
        for target in re.findall(r"(?:^|\s)make (\w+)", re.sub("#.*", "", piece)):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for name in re.findall(r"\bONLY=([a-z_]+)", text):
        assert (ROOT / "benchmarks" / f"{name}.py").exists()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for names in re.findall(r'pip install "\.\[(.*?)\]"', text):
        assert set(names.split(",")) <= set(extras)


def test_the_command_line_page_names_every_command_and_only_real_options():
    spans = re.findall(r"`([^`]+)`", prose(ROOT / "docs/cli.md"))
    assert set(commands().commands) <= {span.split()[0] for span in spans}
    for words in map(str.split, spans):
        if words[0] in commands().commands:
            check_usage(commands(), words)
        elif re.match("--[a-z]", words[0]):
            assert words[0] in options(commands())


@functools.cache
def picture(trait, person, shot):
    return synthetic.capture(trait, person, shot).png()


class Reader:
    """Follows one page from the top, in an empty folder, with the images that each example names."""

    def __init__(self, capsys, running, as_wsq):
        self.capsys, self.running, self.as_wsq = capsys, running, as_wsq
        self.trait = "finger"
        self.address = self.key = None

    def provide(self, code):
        if named := re.findall(r"\b(hand|foot)-(first|today)\.png", code):
            for trait, stem in named:
                Path(f"{trait}-{stem}.png").write_bytes(picture(trait, 2, SHOTS[stem]))
            return
        self.trait = next(iter(TRAIT.findall(code)), self.trait)
        for stem, suffix in re.findall(rf"\b({'|'.join(SHOTS)})\.(png|jpg|wsq)\b", code):
            with Image.open(io.BytesIO(picture(self.trait, 1, SHOTS[stem]))) as image:
                if suffix == "wsq":
                    Path(f"{stem}.wsq").write_bytes(self.as_wsq(np.asarray(image)))
                else:
                    image.save(f"{stem}.{suffix}", quality=95)
        for name in set(re.findall(r"\w+", code)) & set(FOLDERS):
            people = PEOPLE_TO_CALIBRATE if "calibrate" in code else FOLDERS[name]
            shutil.rmtree(name, ignore_errors=True)
            for person in range(people):
                folder = Path(name, f"member-{person}")
                folder.mkdir(parents=True)
                for shot in range(2):
                    (folder / f"{shot}.png").write_bytes(picture(self.trait, person, shot))

    def thenar(self, *words):
        status = main(words)
        out, err = self.capsys.readouterr()
        # With no model, a published method gives a score and accepts nobody.
        undecided = words[0] == "compare" and "--method" in words and "--model" not in words
        assert status == (1 if undecided else 0), (words, out, err)
        return out

    def shell(self, words):
        self.provide(" ".join(words))
        match words:
            case ["thenar", "serve", *rest]:
                self.serve([self.local(word) for word in rest])
            case ["thenar", "capture" | "door", *_]:
                pass  # Needs a device.
            case ["thenar", "keys", "revoke", "ID"]:
                self.thenar(
                    "keys", "revoke", json.loads(self.thenar("keys", "list", "--json"))["keys"][0]["id"]
                )
            case ["thenar", "backup", *rest]:
                Path("member.png").write_bytes(picture("vein-crop", 1, 0))
                self.thenar("enroll", "someone", "member.png", "--trait", "vein-crop")
                self.thenar("backup", *rest)
            case ["thenar", *rest]:
                self.thenar(*map(self.local, rest))
            case ["curl", *rest]:
                self.curl(rest)
            case ["dask", name, *rest]:
                check_usage(pytest.importorskip(f"distributed.cli.dask_{name}").main, rest)
            case _:
                # These change the machine or measure it. What they name is checked above.
                assert words[0] in ("make", "pip", "sudo", "export") or words[0].startswith("THENAR_DATA=")

    def python(self, code):
        if module := re.match(r"# (\w+\.py)\n", code):
            Path(module[1]).write_text(code)
            return
        self.provide(code)
        names = {"__name__": "example"}
        if "hmac." in code:
            signature = "sha256=" + hmac.digest(b"secret", b"{}", "sha256").hex()
            names |= {"hmac": hmac, "secret": b"secret", "body": b"{}"}
            names["headers"] = {"Thenar-Signature": signature}
        exec(self.local(code), names)
        assert names.get("genuine", True)
        assert not {"False", "None"} & set(self.capsys.readouterr().out.splitlines())

    def local(self, text):
        """`text` with a cluster of this test's own in place of any that it names."""
        return re.sub(r"\b(tcp|tls)://[\w.]+:\d+", lambda _: self.scheduler, text)

    @functools.cached_property
    def scheduler(self):
        cluster = pytest.importorskip("distributed").LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
        return self.running.enter_context(cluster).scheduler_address

    def serve(self, words):
        pytest.importorskip("fastapi")
        command = [sys.executable, "-m", "thenar", "serve", *words, "--port", "0"]
        server = self.running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.running.callback(server.terminate)
        for line in server.stdout:
            if line.startswith("Serving on"):
                self.address = line.split()[-1]
                return
            self.key = line.split()[-1]
        pytest.fail("The service did not start.")

    def curl(self, words):
        if not shutil.which("curl"):
            pytest.skip("curl is not installed")
        *words, url = (word.replace("$KEY", self.key) for word in words)
        url = self.address + url.removeprefix("http://127.0.0.1:8000")
        command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *words, url]
        answer = subprocess.run(command, capture_output=True, text=True)
        assert answer.returncode == 0, answer.stdout
        assert json.loads(answer.stdout).get("accepted", True)


@every_page
def test_examples_run(page, tmp_path, monkeypatch, capsys, as_wsq):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THENAR_PASSPHRASE", "a long enough passphrase")
    monkeypatch.delenv("THENAR_WEBHOOK", raising=False)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # Naming a module may add its folder.
    with contextlib.ExitStack() as running:
        reader = Reader(capsys, running, as_wsq)
        for language, code in FENCE.findall(page.read_text()):
            if language == "sh":
                for words in shell_lines(code):
                    reader.shell(words)
            elif language == "python":
                reader.python(code)
            elif language == "csv":
                Path("roster.csv").write_text(code)
                roster.read(Path("roster.csv"), None)
            elif language == "json":
                json.loads(code)
