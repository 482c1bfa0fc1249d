import contextlib
import itertools
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from thenar.door import camera
from thenar.errors import ThenarError

SYSTEM_PYTHON = "/usr/bin/python3"


def shades(frames):
    """Ends after a minute, so that a test fails rather than hangs."""
    deadline = time.monotonic() + 60
    for _, pixels in itertools.takewhile(lambda frame: frame[0] < deadline, frames):
        yield None if pixels is None else pixels[0, 0]


def test_a_camera_that_fails_hangs_or_freezes_is_opened_again():
    ended = threading.Event()

    def missing():
        raise ThenarError("no_camera", "Unplugged.")

    def hanging():
        yield np.full((2, 2), 1)
        ended.wait()

    def frozen():
        while not ended.wait(0.005):
            yield np.full((2, 2), 2)

    lives = iter([missing, hanging, frozen, lambda: iter([np.full((2, 2), 3)])])
    with contextlib.closing(camera.watched(lambda: next(lives)(), camera.Patience(0.05, 2, 0))) as frames:
        shown = [*itertools.takewhile(lambda shade: shade != 3, shades(frames))]
    ended.set()
    assert [shade for shade, _ in itertools.groupby(filter(None, shown))] == [1, 2]
    assert (shown[0], next(lives, None)) == (None, None)


@pytest.mark.parametrize(("frozen", "then"), [(60, 1), (0.2, None)])
def test_a_repeated_picture_is_a_still_view_at_first_and_then_a_frozen_camera(frozen, then):
    def repeating():
        while True:
            time.sleep(0.005)
            yield np.full((2, 2), 1)

    with contextlib.closing(camera.watched(repeating, camera.Patience(60, frozen, 0, 0.05))) as frames:
        assert [*itertools.islice(shades(frames), 12)][-3:] == [then] * 3


@contextlib.contextmanager
def streaming(colour, port=0):
    if subprocess.run(
        ["/usr/bin/env", SYSTEM_PYTHON, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"],
        capture_output=True,
        check=False,
    ).returncode:
        pytest.skip("GStreamer's RTSP server is not installed")
    pipeline = (
        f"videotestsrc is-live=true pattern=ball background-color={colour}"
        " ! video/x-raw,format=I420,width=320,height=240,framerate=15/1 ! jpegenc ! rtpjpegpay"
    )
    command = [SYSTEM_PYTHON, Path(__file__).with_name("rtsp_server.py"), str(port), pipeline]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.kill()


def test_an_rtsp_stream_that_drops_is_picked_up_again_and_its_password_is_not_shown(capfd):
    red, blue = 0, 2
    with contextlib.ExitStack() as stack:
        with streaming("0xffff0000") as port:
            frames = camera.frames(f"rtsp://door:sesame@127.0.0.1:{port}/door")
            stack.callback(frames.close)
            strongest = (None if shade is None else shade.argmax() for shade in shades(frames))
            assert red in strongest
        assert None in strongest
        assert None in strongest
        with streaming("0xff0000ff", port):
            assert blue in strongest
    assert "sesame" not in "".join(capfd.readouterr())
