"""All that a gallery holds on one person, as a ZIP file that they can open."""

import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict

from thenar.access.log import Event, csv_lines
from thenar.gallery.listing import Subject
from thenar.members import packing
from thenar.members.samples import StoredSample
from thenar.text import for_json


def zipped(
    subject: Subject,
    samples: Iterable[tuple[StoredSample, bytes]],
    events: list[Event],
    sketches: dict[int, bytes],
) -> bytes:
    """`samples` are as the gallery packs them. Templates are left out: they hold nothing more."""
    content, listed = io.BytesIO(), []
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        for stored, packed in samples:
            suffix, image = packing.as_file(packed)
            name = f"samples/{stored.id}.{suffix}"
            file.writestr(name, image, zipfile.ZIP_STORED)
            listed.append(asdict(stored) | {"file": name, "dpi": packing.dpi_of(packed)})
        for number, sketch in sketches.items():
            file.writestr(f"sketches/{number}.bin", sketch)
        facts = asdict(subject) | {"samples": listed, "events": [vars(event) for event in events]}
        file.writestr("subject.json", json.dumps(facts, indent=2, ensure_ascii=False, default=for_json))
        file.writestr("log.csv", "".join(csv_lines(events)))
    return content.getvalue()
