import cv2
import numpy as np
import pytest

from thenar import synthetic
from thenar.cli import main
from thenar.errors import ThenarError
from thenar.images import load
from thenar.inputs import camera


def film(path, frames):
    """A lossless video, which stands where a camera would."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 30, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def picture(trait="hand", **options):
    pixels = synthetic.capture(trait, 1, dpi=60, **options).pixels[:580, :480]
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels


def exposed(frame, gain):
    return (frame * float(gain)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("background", ["dark", "bright"])
@pytest.mark.parametrize("trait", ["hand", "vein"])
def test_keeps_the_sharp_well_lit_frame(tmp_path, trait, background):
    good = picture(trait, background=background)
    shaken, unfocused = cv2.blur(good, (9, 1)), cv2.GaussianBlur(good, (0, 0), 1.5)
    frames = [exposed(good, 0), exposed(good, 0.3), exposed(good, 3), shaken, good, unfocused]
    assert np.array_equal(camera.photograph(film(tmp_path / "burst.avi", frames)).pixels, good)


def test_the_burst_is_short(tmp_path):
    late = picture()[200:328, 200:328]
    early = cv2.blur(late, (5, 5))
    video = film(tmp_path / "burst.avi", [early] * camera.BURST_FRAMES + [late])
    assert np.array_equal(camera.photograph(video).pixels, early)


@pytest.mark.parametrize("mirrors", [False, True])
def test_the_image_comes_out_unmirrored(tmp_path, capsysbinary, mirrors):
    hand = picture()
    video = film(tmp_path / "burst.avi", [hand[:, ::-1] if mirrors else hand])
    assert main(["capture", "--camera", str(video), *["--mirrored"] * mirrors]) == 0
    sample = load(capsysbinary.readouterr().out)
    assert np.array_equal(sample.pixels, hand)
    assert sample.dpi is None


def test_a_missing_or_silent_camera_is_named(tmp_path):
    with pytest.raises(ThenarError, match="no camera or video file"):
        camera.photograph(tmp_path / "video7")
    (tmp_path / "empty.avi").touch()
    with pytest.raises(ThenarError, match="gives no picture"):
        camera.photograph(tmp_path / "empty.avi")


def test_a_16_bit_recording_keeps_its_bits(tmp_path):
    good = picture("vein")[..., 0].astype(np.uint16) * 16 + 3
    dark = np.random.default_rng(0).integers(40, size=good.shape, dtype=np.uint16)
    video, deep = (
        tmp_path / "deep.avi",
        [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0],
    )
    writer = cv2.VideoWriter(
        str(video), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 30, good.shape[::-1], deep
    )
    for frame in (dark, good, dark):
        writer.write(frame)
    writer.release()
    assert main(["capture", "--camera", str(video), "--out", str(tmp_path / "hand.png")]) == 0
    assert np.array_equal(load(tmp_path / "hand.png").pixels, good)


class Webcam:
    """Answers as OpenCV's V4L2 backend does, for a camera with these formats and rates. It keeps the time."""

    DEEP = np.arange(48 * 64, dtype="<u2").reshape(48, 64)

    def __init__(self, monkeypatch, rates):
        self.rates = {cv2.VideoWriter.fourcc(*name): rate for name, rate in rates.items()}
        self.format, self.converts, self.now, self.released = next(iter(self.rates)), True, 0.0, False
        monkeypatch.setattr(cv2, "VideoCapture", lambda _: self)
        monkeypatch.setattr(camera, "time", self)

    def monotonic(self):
        return self.now

    def get(self, name):
        size = {cv2.CAP_PROP_FRAME_HEIGHT: 48, cv2.CAP_PROP_FRAME_WIDTH: 64}
        return {cv2.CAP_PROP_FOURCC: self.format, cv2.CAP_PROP_FPS: self.rates[self.format], **size}.get(
            name, -1
        )

    def set(self, name, value):
        if name == cv2.CAP_PROP_FOURCC and value in self.rates:
            self.format = value
        if name == cv2.CAP_PROP_CONVERT_RGB:
            self.converts = bool(value)
        return True

    def read(self):
        self.now += 1 / self.rates[self.format]
        return True, np.zeros((48, 64, 3), np.uint8) if self.converts else self.DEEP.view(np.uint8).reshape(
            1, -1
        )

    def release(self):
        self.released = True


@pytest.mark.parametrize(
    ("rates", "used", "seconds"),
    [
        ({"YUYV": 30, "MJPG": 30}, "YUYV", 1),
        ({"YUYV": 5, "MJPG": 30}, "MJPG", 1),
        ({"YUYV": 2}, "YUYV", 2.5),
    ],
)
def test_frames_are_raw_unless_slow_and_a_burst_ends_in_time(monkeypatch, rates, used, seconds):
    webcam = Webcam(monkeypatch, rates)
    camera.photograph(0)
    assert webcam.format == cv2.VideoWriter.fourcc(*used)
    assert webcam.now == pytest.approx(seconds)
    assert webcam.released


def test_a_y16_camera_keeps_its_bits_however_slow(monkeypatch):
    Webcam(monkeypatch, {"Y16 ": 9, "MJPG": 30})
    assert np.array_equal(camera.photograph(0).pixels, Webcam.DEEP)
