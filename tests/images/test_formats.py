"""The kinds of TIFF and PDF that scanners and laboratories write, and what a file's tags say."""

import contextlib
import io
import json
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pypdfium2 as pdfium
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from thenar import UnusableImage, images
from thenar.cli import main
from thenar.members import packing

ROWS, COLUMNS = np.mgrid[:64, :96]
GREY = (ROWS * 2 + COLUMNS + 30).astype(np.uint8)
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])
NOISE = np.random.default_rng(0).integers(256, size=COLOUR.shape, dtype=np.uint8)


def tiff(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=options.pop("bigtiff", False)) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)
    return file.getvalue()


def saved(pixels, kind, mode=None, **options):
    picture, file = Image.fromarray(pixels), io.BytesIO()
    (picture.convert(mode) if mode else picture).save(file, kind, **options)
    return file.getvalue()


def retagged(file, **values):
    stream = io.BytesIO(file)
    with tifffile.TiffFile(stream) as opened:
        for name, value in values.items():
            opened.pages[0].tags[name].overwrite(value)
    return stream.getvalue()


def wide(pixels):
    return pixels.astype(np.uint16) * 257


def planes(pixels):
    return np.moveaxis(pixels, 2, 0)


def thumbnail_above():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(GREY[:32, :32], subifds=1, subfiletype=1)
        writer.write(GREY)
    return file.getvalue()


def refusal(image):
    with pytest.raises(UnusableImage) as caught:
        images.load(image)
    return f"{caught.value.code}: {caught.value}"


PALETTE = np.stack([wide(np.arange(256)[::-1])] * 3)
KINDS = {
    "white is zero": (GREY, lambda: tiff(255 - GREY, photometric="miniswhite")),
    "white is zero in 16 bits": (GREY, lambda: tiff(wide(255 - GREY), photometric="miniswhite")),
    "one bit": ((GREY > 99) * 255, lambda: saved(GREY > 99, "TIFF", compression="group4")),
    "one bit, white is zero": ((GREY > 99) * 255, lambda: tiff(GREY <= 99, photometric="miniswhite")),
    "4 bits": (GREY // 16 * 17, lambda: tiff(GREY // 16, bitspersample=4)),
    "10 bits": (GREY, lambda: tiff(wide(GREY) >> 6, bitspersample=10)),
    "12 bits in colour": (COLOUR, lambda: tiff(wide(COLOUR) >> 4, bitspersample=12, photometric="rgb")),
    "planar": (COLOUR, lambda: tiff(planes(COLOUR), photometric="rgb", planarconfig="separate")),
    "planar in 16 bits": (
        COLOUR,
        lambda: tiff(planes(wide(COLOUR)), photometric="rgb", planarconfig="separate", compression="zlib"),
    ),
    "a fourth channel that is not alpha": (
        COLOUR,
        lambda: tiff(np.dstack([COLOUR, GREY * 0]), photometric="rgb", extrasamples=["unspecified"]),
    ),
    "grey and alpha": (GREY * (ROWS > 9), lambda: saved(np.dstack([GREY, np.uint8(ROWS > 9)]), "TIFF")),
    "palette": (GREY, lambda: tiff(255 - GREY, photometric="palette", colormap=PALETTE)),
    "floats": (GREY, lambda: tiff(GREY / np.float32(255))),
    "tiles": (GREY, lambda: tiff(GREY, tile=(48, 64), compression="zstd")),
    "BigTIFF": (GREY, lambda: tiff(GREY, bigtiff=True, compression="lzw", predictor=True)),
    "JPEG strips": (COLOUR, lambda: tiff(COLOUR, compression="jpeg", rowsperstrip=48)),
    "libtiff's JPEG": (COLOUR, lambda: saved(COLOUR, "TIFF", compression="jpeg", quality=95)),
    "YCbCr": (COLOUR, lambda: saved(COLOUR, "TIFF", "YCbCr")),
    "Lab": (COLOUR, lambda: saved(COLOUR, "TIFF", "LAB")),
    "thumbnail first": (GREY, lambda: tiff(GREY[:32, :32], GREY)),
    "thumbnail above": (GREY, thumbnail_above),
    "two pages": (GREY, lambda: tiff(GREY, 255 - GREY)),
    "AVIF": (COLOUR, lambda: saved(COLOUR, "AVIF", quality=95)),
    "JPEG 2000": (COLOUR, lambda: saved(COLOUR, "JPEG2000")),
    "GIF": (GREY, lambda: saved(GREY, "GIF")),
    "one-bit PNG": ((GREY > 99) * 255, lambda: saved(GREY > 99, "PNG")),
    "PNG with 16-bit alpha": (GREY, lambda: bytes(imagecodecs.png_encode(wide(np.dstack([GREY, GREY]))))),
    "4-bit PGM": (GREY // 16 * 17, lambda: b"P5 96 64 15\n" + (GREY // 16).tobytes()),
    "grey PDF": (GREY, lambda: saved(GREY, "PDF", quality=95)),
    "colour PDF": (COLOUR, lambda: saved(COLOUR, "PDF", quality=95)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_shows_its_picture(kind):
    shown, make = KINDS[kind]
    sample = images.load(make())
    assert sample.pixels.shape[:2] == GREY.shape
    difference = np.atleast_3d(sample.pixels * (255 / sample.white)) - np.atleast_3d(shown)
    assert np.abs(difference).mean() < 1.5


def test_a_file_that_pillow_has_only_opened_is_read_as_the_file():
    shown, make = KINDS["white is zero in 16 bits"]
    assert np.array_equal(images.load(Image.open(io.BytesIO(make()))).pixels, wide(shown))


def test_a_turn_may_follow_the_pixels_of_a_png():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    chunk = b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0")
    file = saved(np.rot90(GREY), "PNG")
    file = (
        file[:-12]
        + struct.pack(">I", len(chunk) - 4)
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + file[-12:]
    )
    assert np.array_equal(images.load(file).pixels, GREY)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "PDF"])
@pytest.mark.parametrize(("pixels", "dpi"), [(GREY[::2], (300, 150)), (GREY[:, ::3], (100, 300))])
def test_unequal_resolutions_give_square_pixels(kind, pixels, dpi):
    file = saved(pixels, kind, dpi=dpi)
    sample = images.load(file)
    assert (sample.pixels.shape, sample.dpi) == (GREY.shape, 300)
    assert np.abs(sample.pixels - GREY.astype(int)).mean() < 2
    assert images.pixel_count(file) == GREY.size


def test_the_stretch_comes_before_the_turn():
    file = tiff(np.rot90(GREY)[::2], resolution=(300, 150), extratags=[(274, "H", 1, 6)])
    assert np.abs(images.load(file).pixels - GREY.astype(int)).mean() < 1


@pytest.mark.parametrize(
    ("options", "given", "dpi"),
    [
        ({}, None, None),
        ({"resolution": (100, 100), "resolutionunit": "centimeter"}, None, 254),
        ({"resolution": (300, 300.5)}, None, 300.5),
        ({"resolution": (300, 1)}, None, None),
        ({"resolution": (300, 150)}, 500, 500),
    ],
)
def test_tags_that_stretch_nothing(options, given, dpi):
    sample = images.load(tiff(GREY, **options), given)
    assert np.array_equal(sample.pixels, GREY)
    assert sample.dpi == dpi


@pytest.mark.parametrize(("tag", "dpi"), [(b"PPI 500", 500), (b"PPI 250", 250), (b"PPI  -1", None)])
def test_wsq_has_its_own_resolution_tag(tag, dpi, as_wsq):
    pixels = np.tile(GREY, (4, 3))
    file = as_wsq(pixels).replace(b"PPI 500", tag)
    for sample in (images.load(file), images.load(Image.open(io.BytesIO(file)))):
        assert sample.dpi == dpi
        assert np.abs(sample.pixels.astype(int) - pixels).mean() < 2


def pdf(*placed, size=(600, 800), rotation=0, pages=1, in_form=False):
    """Pages that hold each image, without loss, at its (width, height, left, bottom) in points."""
    document = pdfium.PdfDocument.new()
    for _ in range(pages):
        page = document.new_page(*size)
        for pixels, (width, height, left, bottom) in placed:
            image = pdfium.PdfImage.new(document)
            image.set_bitmap(pdfium.PdfBitmap.from_pil(Image.fromarray(pixels)))
            image.set_matrix(pdfium.PdfMatrix().scale(width, height).translate(left, bottom))
            page.insert_obj(image)
        page.gen_content()
        page.set_rotation(rotation)
    if in_form:
        inner, document = document, pdfium.PdfDocument.new()
        form, page = inner.page_as_xobject(0, document).as_pageobject(), document.new_page(*size)
        form.transform(pdfium.PdfMatrix().scale(0.5, 0.5).translate(100, 100))
        page.insert_obj(form)
        page.gen_content()
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: pdf((NOISE, (23.04, 15.36, 0, 0)), size=(23.04, 15.36)),
        lambda: pdf((NOISE, (23.04, 15.36, 200.3, 311.7))),
        lambda: pdf((NOISE[:32], (23.04, 7.68, 0, 7.68)), (NOISE[32:], (23.04, 7.68, 0, 0))),
        lambda: pdf((np.rot90(NOISE), (15.36, 23.04, 0, 0)), rotation=90),
        lambda: pdf((NOISE, (46.08, 30.72, 10, 20)), in_form=True),
    ],
    ids=["whole page", "margins", "strips", "turned", "placed by another program"],
)
def test_a_pdf_gives_the_scan_as_it_is_shown(make):
    sample = images.load(make())
    assert sample.dpi == 300
    assert np.array_equal(sample.pixels, NOISE)


def test_threads_can_read_pdfs_at_once():
    with ThreadPoolExecutor(3) as pool:
        samples = pool.map(images.load, [pdf((NOISE, (96, 64, 0, 0)))] * 3)
    assert all(np.array_equal(sample.pixels, NOISE) for sample in samples)


def endless_page():
    shapes = zlib.compress(b"0 0 1 1 re f\n" * 5_000_000, 1)
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream endobj trailer<</Root 1 0 R>>"
    ) % (len(shapes), shapes)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "not_an_image: The file is empty"),
        (lambda: b"\0\0\0\x1cftypisom\0\0\2\0isomiso2mp41", "not_an_image: The file is a video"),
        (lambda: pdf(), "not_an_image: The PDF holds no scan"),
        (lambda: pdf((NOISE, (96, 64, 0, 0)), pages=2), "not_an_image: The PDF has 2 pages"),
        (lambda: pdf((NOISE, (96, 64, 0, 0)))[:9000], "damaged_image"),
        (lambda: pdf((NOISE, (1, 1, 0, 0)), (NOISE[:9], (600, 800, 0, 0))), "too_large"),
        (endless_page, "far more than a scan"),
        (lambda: tiff(np.dstack([GREY] * 9), planarconfig="contig"), "no grey or colour picture"),
        (lambda: tiff(GREY, rowsperstrip=8)[:-99], "strips are missing"),
        (lambda: retagged(tiff(GREY), ImageWidth=60_000, ImageLength=60_000), "too_large"),
        (lambda: retagged(tiff(GREY, tile=(64, 96)), TileWidth=2**15, TileLength=2**15), "too_large"),
        (lambda: retagged(tiff(GREY, resolution=(800, 100)), ImageWidth=9000, ImageLength=9000), "too_large"),
        (lambda: retagged(tiff(GREY, compression="jpeg"), ImageWidth=32), "larger than its header says"),
    ],
)
def test_a_refusal_names_its_cause(make, cause):
    assert cause in refusal(make())


def test_only_a_file_that_an_extra_reads_advises_it(monkeypatch):
    for module in ("pi_heif", "wsq"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "[formats]" in refusal(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    assert "[formats]" in refusal(b"\xff\xa0\xff\xa8")
    for other in (b"", b"some words", b"\0\0\0\x18ftypisom\0\0\0\0isommp41", saved(GREY, "PNG")[:20]):
        assert "install" not in refusal(other)


def test_empty_standard_input_is_named(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.png").write_bytes(saved(GREY, "PNG"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert main(["compare", str(tmp_path / "a.png"), "-", "--trait", "vein-crop", "--json"]) == 3
    assert "Standard input is empty" in json.loads(capsys.readouterr().out)["message"]


SECRET = b"52.52N 13.40E, Ann's phone"


def segment(marker, content):
    return bytes([0xFF, marker]) + struct.pack(">H", len(content) + 2) + content


def telling(jpeg):
    """The file with a secret in each place that can hold one, also between its scans and after its end."""
    thumbnail = b"JFIF\0\1\1\0\0\1\0\1\x09\1" + SECRET.ljust(27)
    notes = b"".join(segment(marker, SECRET) for marker in (0xFE, *range(0xE0, 0xF0)))
    notes += segment(0xE0, b"JFXX\0\x10" + saved(GREY, "JPEG", comment=SECRET))
    notes += segment(0xE0, thumbnail) if jpeg[6:10] == b"JFIF" else b""
    scan = jpeg.rindex(b"\xff\xda")
    return jpeg[:scan] + notes + SECRET + jpeg[scan:-2] + notes + jpeg[-2:] + SECRET + jpeg


def tagged(kind, pixels=NOISE, orientation=1, mode=None, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, SECRET.decode()
    return saved(pixels, kind, mode, exif=exif, icc_profile=SECRET, xmp=SECRET, **options)


def in_pdf(jpeg, rotation=0, covered=False):
    document = pdfium.PdfDocument.new()
    page, image = document.new_page(600, 800), pdfium.PdfImage.new(document)
    image.load_jpeg(io.BytesIO(jpeg), inline=True)
    image.set_matrix(pdfium.PdfMatrix().scale(23.04, 15.36).translate(100, 100))
    page.insert_obj(image)
    if covered:
        box = pdfium.raw.FPDFPageObj_CreateNewRect(102, 102, 2, 2)
        pdfium.raw.FPDFPath_SetDrawMode(box, pdfium.raw.FPDF_FILLMODE_WINDING, False)
        pdfium.raw.FPDFPage_InsertObject(page, box)
    page.gen_content()
    page.set_rotation(rotation)
    document.save(file := io.BytesIO())
    return file.getvalue()


def stored(image, dpi=None):
    """What a gallery would keep, checked to give back the sample."""
    sample, original = images.load_with_original(image, dpi)
    packed = packing.pack(sample, original)
    loaded, back = images.load(image, dpi), packing.unpack(packed)
    for other in (sample, back, images.load(packing.as_file(packed)[1], loaded.dpi)):
        np.testing.assert_array_equal(other.pixels, loaded.pixels, strict=True)
        assert other.dpi == loaded.dpi
    assert SECRET not in packed
    return packed


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_stored_without_loss(kind):
    assert stored(KINDS[kind][1]())


COMPRESSED = {
    "baseline": lambda: telling(tagged("JPEG", dpi=(300, 300))),
    "grey": lambda: telling(tagged("JPEG", NOISE[..., 0])),
    "progressive": lambda: telling(tagged("JPEG", progressive=True)),
    "restarts": lambda: telling(tagged("JPEG", restart_marker_blocks=2)),
    "RGB": lambda: telling(tagged("JPEG", keep_rgb=True)),
    "CMYK": lambda: telling(tagged("JPEG", mode="CMYK")),
    "two pictures": lambda: tagged("MPO", save_all=True, append_images=[Image.fromarray(COLOUR)]),
    "stretched and turned": lambda: tagged("JPEG", orientation=6, dpi=(300, 600)),
    **{f"turn {n}": lambda n=n: tagged("JPEG", orientation=n) for n in range(2, 10)},
    "in a PDF": lambda: in_pdf(saved(NOISE, "JPEG", comment=SECRET)),
    "turned in a PDF": lambda: in_pdf(saved(NOISE, "JPEG", comment=SECRET), rotation=90),
    "grey in a PDF": lambda: saved(NOISE[..., 0], "PDF", author=SECRET.decode()),
    "TIFF strips": lambda: tiff(NOISE, compression="jpeg", rowsperstrip=48, description=SECRET),
    "TIFF tiles": lambda: tiff(NOISE, compression="jpeg", tile=(32, 48), description=SECRET),
    "libtiff's": lambda: saved(NOISE, "TIFF", compression="jpeg", description=SECRET.decode()),
    "libtiff's YCbCr": lambda: saved(NOISE, "TIFF", "YCbCr", compression="jpeg"),
    "libtiff's, grey and turned": lambda: saved(NOISE[..., 0], "TIFF", compression="jpeg", tiffinfo={274: 6}),
}


@pytest.mark.parametrize("kind", COMPRESSED)
def test_a_jpeg_is_stored_as_it_came_but_for_its_metadata(kind):
    file = COMPRESSED[kind]()
    assert images.load_with_original(file)[1]
    packed = stored(file)
    assert len(packed) < min(len(file) + 100, images.load(file).pixels.nbytes)
    assert b"Exif" not in packed


def test_a_png_is_stored_without_its_metadata():
    file = tagged("PNG", COLOUR, orientation=3, dpi=(300, 300)) + SECRET
    assert len(stored(file)) < len(saved(COLOUR, "PNG")) + 30


def test_a_given_resolution_stretches_nothing_in_store():
    assert packing.unpack(stored(tagged("JPEG", dpi=(300, 600)), dpi=100)).pixels.shape == NOISE.shape


@pytest.mark.parametrize(
    "make",
    [
        lambda: in_pdf(saved(NOISE, "JPEG"), covered=True),
        lambda: saved(np.dstack([COLOUR, np.uint8(ROWS > 9)]), "PNG"),
        lambda: saved(GREY, "PNG", transparency=40),
    ],
    ids=["covered in a PDF", "alpha", "a transparent shade"],
)
def test_what_the_sample_does_not_show_is_not_kept(make):
    assert images.load_with_original(make())[1] is None


def test_an_image_that_the_caller_changed_is_stored_as_it_is_now():
    file = saved(np.tile(NOISE, (2, 2, 1)), "JPEG")
    opened, painted, draft = (Image.open(io.BytesIO(file)) for _ in range(3))
    painted.paste(0, (0, 0, 9, 9))
    draft.draft("RGB", (96, 64))
    sample = packing.unpack(stored(file))
    sample.pixels[:9] = 0
    assert stored(opened) == stored(file)
    for changed in (painted, draft, sample):
        assert not np.array_equal(packing.unpack(stored(changed)).pixels, images.load(file).pixels)


@settings(max_examples=300)
@given(st.booleans(), st.lists(st.tuples(st.floats(0, 0.999), st.sampled_from(b"\0\1\xff\xd0\xd9\xda\xe1"))))
def test_a_damaged_jpeg_is_refused_or_comes_back_as_it_was_enrolled(progressive, damage):
    file = bytearray(saved(COLOUR, "JPEG", progressive=progressive))
    for place, value in damage[:3]:
        file[int(place * len(file))] = value
    with contextlib.suppress(UnusableImage):
        sample, original = images.load_with_original(bytes(file))
        np.testing.assert_array_equal(packing.unpack(packing.pack(sample, original)).pixels, sample.pixels)
        return
    assert refusal(bytes(file))
