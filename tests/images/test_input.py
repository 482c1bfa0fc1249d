"""The same picture gives the same decision however it was saved, and what is no picture is refused."""

import functools
import io
import json
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import thenar
from thenar import images, synthetic
from thenar.cli import main
from thenar.comparing import registry

TURN = ExifTags.Base.Orientation
UNDO = dict(enumerate([None, *map(Image.Transpose, (0, 3, 1, 5, 2, 6, 4))], 1))
"""What a camera did to a picture that it tagged with this orientation."""


@functools.cache
def shot(trait, person=0, number=1):
    return synthetic.capture(trait, person, number).pixels


@functools.cache
def references(trait):
    method = registry.get_method(trait)
    return method, [method.extract(images.load(shot(trait, person, 0))) for person in range(2)]


def decisions(trait, image):
    """Whether it passes for person 0, and for person 1."""
    method, enrolled = references(trait)
    return list(method.rated(method.compare(enrolled, [method.extract(images.load(image))]))[:, 0] >= 4)


def saved(pixels, kind, mode=None, **options):
    picture, file = Image.fromarray(pixels), io.BytesIO()
    if mode == "P":
        picture = picture.convert("RGB").quantize(256)
    (picture.convert(mode) if mode else picture).save(file, kind, **options)
    return file.getvalue()


def deep(pixels, bits, colour=None):
    if colour is not None:
        pixels = np.asarray(Image.fromarray(pixels).convert(colour))
    return np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def by_opencv(pixels, suffix, *options):
    order = [2, 1, 0, 3][: pixels.shape[2]] if pixels.ndim == 3 else slice(None)
    return cv2.imencode(suffix, pixels[..., order], options)[1].tobytes()


def netpbm(pixels, bits):
    height, width = pixels.shape[:2]
    return b"P%d %d %d %d\n" % (pixels.ndim + 3, width, height, 2**bits - 1) + pixels.astype(">u2").tobytes()


def turned(pixels, turn, kind):
    picture, exif = Image.fromarray(pixels), Image.Exif()
    exif[TURN] = turn
    stored = picture if UNDO[turn] is None else picture.transpose(UNDO[turn])
    return saved(np.asarray(stored), kind, exif=exif, **{"quality": 95} if kind != "TIFF" else {})


def resized(pixels, factor):
    return cv2.resize(
        pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    )


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


LOSSLESS = {
    **{kind: functools.partial(saved, kind=kind) for kind in ("PNG", "TIFF", "BMP", "PPM")},
    "LZW": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "lossless WebP": lambda p: saved(p, "WEBP", lossless=True),
    "RGB": lambda p: saved(p, "PNG", "RGB"),
    "RGBA": lambda p: saved(p, "PNG", "RGBA"),
    "CMYK": lambda p: saved(p, "TIFF", "CMYK"),
    "16-bit PNG": lambda p: by_opencv(deep(p, 16), ".png"),
    "16-bit TIFF": lambda p: by_opencv(deep(p, 16), ".tif"),
    "12-bit PGM or PPM": lambda p: netpbm(deep(p, 12), 12),
    "12 bits in a 16-bit PGM or PPM": lambda p: netpbm(deep(p, 12), 16),
    "10 bits in PNG": lambda p: by_opencv(deep(p, 10), ".png"),
    "12 bits in RGB PNG": lambda p: by_opencv(deep(p, 12, "RGB"), ".png"),
    "10 bits in RGBA PNG": lambda p: by_opencv(deep(p, 10, "RGBA"), ".png"),
    "10 bits in RGB TIFF": lambda p: by_opencv(deep(p, 10, "RGB"), ".tif"),
    "12 bits in raw RGB TIFF": lambda p: by_opencv(
        deep(p, 12, "RGB"), ".tif", cv2.IMWRITE_TIFF_COMPRESSION, 1
    ),
    "12 bits in an RGB array": lambda p: deep(p, 12, "RGB"),
    "12 bits in a Pillow image": lambda p: Image.open(io.BytesIO(by_opencv(deep(p, 12, "RGB"), ".png"))),
    "floats": lambda p: p / 255,
}
ALIKE = {
    "JPEG": lambda p: saved(p, "JPEG", quality=90),
    "CMYK JPEG": lambda p: saved(p, "JPEG", "CMYK", quality=90),
    "WebP": lambda p: saved(p, "WEBP", quality=90),
    "palette": lambda p: saved(p, "PNG", "P"),
    "grey and alpha": lambda p: saved(p, "PNG", "LA"),
    "big-endian TIFF": lambda p: saved(deep(p, 12, "L").astype(">u2"), "TIFF"),
    "turned": lambda p: turned(p, 6, "JPEG"),
    "10 bits in RGB": LOSSLESS["10 bits in RGB TIFF"],
    "smaller": lambda p: saved(resized(p, 0.8), "PNG"),
    "larger": lambda p: saved(resized(p, 2), "PNG"),
    "tagged 72 dpi": lambda p: saved(p, "PNG", dpi=(72, 72)),
}


@pytest.mark.parametrize("colours", [(), (3,)], ids=["grey", "colour"])
@pytest.mark.parametrize("way", LOSSLESS)
def test_a_lossless_file_gives_the_same_pixels(way, colours):
    pixels = np.random.default_rng(0).integers(256, size=(40, 60, *colours), dtype=np.uint8)
    sample = images.load(LOSSLESS[way](pixels))
    assert np.abs(sample.grey() - images.load(pixels).grey()).max() < 0.001
    assert not colours or np.array_equal(sample.pixels, pixels)


@pytest.mark.parametrize("trait", registry.TRAITS)
@pytest.mark.parametrize("way", ALIKE)
def test_the_decision_is_the_same(way, trait):
    assert decisions(trait, ALIKE[way](shot(trait))) == [True, False]


def test_a_big_endian_tiff_is_read_in_its_own_order():
    pixels = deep(shot("vein-crop"), 12)
    file = saved(pixels.astype(">u2"), "TIFF")
    assert file.startswith(b"MM")
    assert np.array_equal(images.load(file).pixels, pixels)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("turn", UNDO)
def test_an_exif_turn_is_undone_once(turn, kind):
    pixels = shot("vein-crop")[:100]
    file = turned(pixels, turn, kind)
    picture = Image.open(io.BytesIO(file))
    for image in (file, picture, picture):
        sample = images.load(image)
        assert np.abs(sample.grey() - pixels / 255).mean() < 0.01


def test_a_turn_set_on_a_pillow_image_counts_and_stays():
    picture = Image.fromarray(np.rot90(shot("vein-crop")))
    picture.getexif()[TURN] = 6
    assert np.array_equal(images.load(picture).pixels, shot("vein-crop"))
    assert picture.getexif()[TURN] == 6


def test_what_is_transparent_does_not_count():
    pixels = np.full((40, 40, 4), 200, np.uint8)
    pixels[:20, :, 3] = 0
    assert images.load(saved(pixels, "PNG")).pixels[[0, -1], 0].tolist() == [[0] * 3, [200] * 3]


def test_heic():
    """The file is the generated vein crop of person 0, stored on its side."""
    pytest.importorskip("pi_heif")
    assert decisions("vein-crop", Path(__file__).with_name("turned.heic")) == [True, False]


@pytest.mark.parametrize("name", ["HAND.PNG", "手のひら.png", "ладонь 1.JPG", "e\u0301", "\udcff.tif"])
def test_the_file_name_does_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(saved(shot("vein-crop"), "PNG"))
    assert main(["compare", str(tmp_path / name), str(tmp_path / name), "--trait", "vein-crop"]) == 0


NO_HAND = {
    "black": lambda p: saved(np.zeros_like(p), "PNG"),
    "blank": lambda p: saved(np.full_like(p, 128), "PNG"),
    "saturated": lambda p: saved(np.full_like(p, 255), "PNG"),
    "noise": lambda p: saved(np.random.default_rng(0).integers(256, size=p.shape, dtype=np.uint8), "PNG"),
    "too_small": lambda p: saved(p[:16, :16], "PNG"),
    "damaged_image": lambda p: (file := saved(p, "JPEG"))[: len(file) // 2],
    "not_an_image": lambda _: b"<html></html>",
    "too_large": lambda _: png_header(15_000, 14_000),
}


@pytest.mark.parametrize("trait", registry.TRAITS)
@pytest.mark.parametrize("kind", NO_HAND)
def test_what_shows_no_hand_exits_3_with_the_cause(kind, trait, tmp_path, capsys):
    file = tmp_path / "image.png"
    file.write_bytes(NO_HAND[kind](shot(trait)))
    assert main(["compare", str(file), str(file), "--trait", trait, "--json"]) == 3
    reply = json.loads(capsys.readouterr().out)
    assert reply["error"] == kind if "_" in kind else reply["error"] not in ("damaged_image", "not_an_image")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM"])
def test_half_a_file_is_refused(kind):
    file = saved(shot("vein-crop"), kind)
    with pytest.raises(thenar.UnusableImage, match="truncated"):
        images.load(file[: len(file) // 2])


@pytest.mark.parametrize("side", [14_143, 60_000])
def test_too_many_pixels_are_refused_from_the_header_without_a_warning(side):
    script = "import sys; from thenar import images; images.load(sys.stdin.buffer.read())"
    result = subprocess.run([sys.executable, "-c", script], input=png_header(side, side), capture_output=True)
    assert result.stderr.startswith(b"Traceback")
    assert b"more than 200 megapixels" in result.stderr.splitlines()[-1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "way", [way for way in LOSSLESS | ALIKE if not way.endswith(("array", "image", "floats"))]
)
def test_a_fuzzed_file_is_read_or_refused(way):
    file, rng, refused = (LOSSLESS | ALIKE)[way](shot("vein-crop")[:48, :48]), random.Random(0), 0
    for _ in range(150):
        fuzzed = bytearray(file)
        for _ in range(rng.randint(1, 4)):
            fuzzed[rng.randrange(-100, 150)] = rng.randrange(256)
        if images.pixel_count(bytes(fuzzed)) < 10**6:
            try:
                assert images.load(bytes(fuzzed)).pixels.ndim in (2, 3)
            except thenar.UnusableImage:
                refused += 1
    assert refused
