"""The program that `pdf` runs: it measures, draws or extracts the scan in the PDF on standard input.

It imports nothing of Thenar's, so that it starts quickly and in little memory.
"""

import json
import math
import sys

import pypdfium2 as pdfium
from pypdfium2 import raw

_POINTS_PER_INCH = 72
_INSET = 0.02
"""Pixels. PDFium rounds an image's edges outwards, and would resample it because of a rounding error."""
_GREY_SPACES = (raw.FPDF_COLORSPACE_DEVICEGRAY, raw.FPDF_COLORSPACE_CALGRAY)


class NoScan(Exception):
    """The file is sound, but is not one scanned page."""


class Scan:
    """The part of the page that its images cover, at the resolution of the largest.

    The page is drawn, since scanners also save a scan turned, in strips or in layers.
    """

    def __init__(self, data: bytes) -> None:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise NoScan("The PDF needs a password. Save it without one.") from error
            raise
        if len(document) != 1:
            raise NoScan(f"The PDF has {len(document)} pages. Save each scan as a file of its own.")
        self._page = document[0]
        self._images = list(self._page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        if not self._images:
            raise NoScan("The PDF holds no scan or photograph.")
        largest = max(self._images, key=lambda image: math.prod(image.get_px_size()))
        (columns, rows), place = largest.get_px_size(), _placement(largest)
        self.scale = max(columns / math.hypot(place.a, place.b), rows / math.hypot(place.c, place.d))
        boxes = [_placement(image).on_rect(0, 0, 1, 1) for image in self._images]
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        left, bottom, right, top = self._page.get_bbox()
        self._page.set_cropbox(
            max(left, min(lefts)), max(bottom, min(bottoms)), min(right, max(rights)), min(top, max(tops))
        )
        self.width, self.height = (round(side * self.scale) for side in self._page.get_size())

    def measure(self) -> dict[str, float]:
        held = sum(math.prod(image.get_px_size()) for image in self._images)
        return {
            "height": self.height,
            "width": self.width,
            "dpi": self.scale * _POINTS_PER_INCH,
            "held": held,
            "one_jpeg": [image.get_filters() for image in self._images] == [["DCTDecode"]],
        }

    def extract(self) -> bytes:
        """The first image as the file holds it."""
        return bytes(self._images[0].get_data())

    def draw(self) -> memoryview:
        grey = all(image.get_metadata().colorspace in _GREY_SPACES for image in self._images)
        form = raw.FPDFBitmap_Gray if grey else raw.FPDFBitmap_BGR
        for image in self._images:
            across, down = (_INSET / side for side in image.get_px_size())
            inset = pdfium.PdfMatrix(1 - 2 * across, 0, 0, 1 - 2 * down, across, down)
            image.set_matrix(inset.multiply(image.get_matrix()))
        bitmap = pdfium.PdfBitmap.new_native(self.width, self.height, form)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, self.width, self.height)
        order = 0 if grey else raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(bitmap, self._page, 0, 0, self.width, self.height, 0, order)
        return memoryview(bitmap.buffer)


def _placement(image: pdfium.PdfObject) -> pdfium.PdfMatrix:
    """From the unit square to the page, through the forms that hold the image."""
    matrix = image.get_matrix()
    return matrix.multiply(_placement(image.container)) if image.container else matrix


def main(task: str, memory: str) -> None:
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (int(memory) if most < 0 else min(int(memory), most), most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the image.
    try:
        scan = Scan(sys.stdin.buffer.read())
    except NoScan as refusal:
        print(json.dumps({"refusal": str(refusal)}))
    else:
        answer = getattr(scan, task)()
        sys.stdout.buffer.write(json.dumps(answer).encode() if task == "measure" else answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
