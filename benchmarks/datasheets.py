"""`make bench-datasheets`: how well, and how fast, datasheets are read."""

import json
import resource
import subprocess
import sys
import tempfile
import time
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

import pypdfium2  # type: ignore[import-untyped]

from benchmarks.figures import SHARED, Figures
from hushmote.building.datasheets.ontology import MEASURANDS
from hushmote.building.datasheets.reader.annotator import Annotator
from hushmote.building.datasheets.reader.document import Block, Document, Form, tidy
from hushmote.building.datasheets.reader.matching import THRESHOLD, Matcher
from hushmote_models.datasheets.model import WordModel
from hushmote_tools.training.datasheets import Page, labelled_pages, train

DATA = SHARED / "data/datasheets"
_FOLDS = 8  # as in the paper
# Supply, operating temperature, and the typical accuracy of each quantity, as the datasheets print them.
CHIPS = {
    "tmp102.pdf": ((1.4, 3.6), (-40, 125), {"temperature": 0.5}),
    "hdc1080.pdf": ((2.7, 5.5), (-20, 70), {"humidity": 2, "temperature": 0.2}),
}
# The vendors' names for our quantities. The rest, such as "gps" and "battery", are not scored.
_VENDORS_NAMES = {
    **{name: name for name in ("temperature", "humidity", "pressure", "light", "uv", "co2", "dust", "sound")},
    **{name: name for name in ("motion", "distance", "moisture", "current", "voltage", "ph", "vibration")},
    **{name: name for name in ("weight", "water")},
    "surface temperature": "temperature",
    **dict.fromkeys(("barometer", "vapor pressure"), "pressure"),
    **dict.fromkeys(("tvoc", "bvoc", "co", "no2", "o3", "so2", "h2s"), "gas"),
    **dict.fromkeys(("pm2.5", "pm10", "particulate matter"), "dust"),
    **dict.fromkeys(("pir", "occupancy"), "motion"),
    "proximity": "distance",
    **dict.fromkeys(("magnetometer", "Hall"), "magnetic_field"),
    **dict.fromkeys(("precipitation", "rainfall"), "water"),
    "accelerometer": "acceleration",
    "gyroscope": "rotation",
}


def _facts(fields: Mapping[str, Any], scored: Sequence[str]) -> Iterator[tuple[str, object]]:
    for name in scored:
        if name in ("measures", "interfaces"):
            yield from ((name, each) for each in fields[name])
        elif value := fields[name]:
            yield name, value if name == "kind" else tuple(round(end, 2) for end in value)


def tally(model: WordModel, pages: Sequence[Page]) -> Counter[str]:
    annotator, counts = Annotator(model), Counter[str]()
    for document, label in pages:
        scored = [name for name, value in label.items() if name != "file" and value != "unscored"]
        truth, found = set(_facts(label, scored)), set(_facts(annotator.describe(document).as_dict(), scored))
        counts.update(right=len(truth & found), true=len(truth), found=len(found))
    return counts


def _scores(counts: Counter[str]) -> str:
    precision, recall = counts["right"] / counts["found"], counts["right"] / counts["true"]
    return f"precision {precision:.3f}, recall {recall:.3f}, F {_f(counts):.3f}"


def _f(counts: Counter[str]) -> float:
    return 2 * counts["right"] / (counts["true"] + counts["found"])


def _cross_validate(figures: Figures) -> None:
    figures.heading(
        f"{_FOLDS}-fold cross-validation of the word statistics; the rules are the same in every fold"
    )
    pages, counts = labelled_pages(DATA), Counter[str]()
    for fold in range(_FOLDS):
        counts += tally(
            train([page for at, page in enumerate(pages) if at % _FOLDS != fold]), pages[fold::_FOLDS]
        )
    figures.report("all facts:", _scores(counts))
    figures.report("with no pages, only the examples:", _scores(tally(train([]), pages)))


def _sweep(figures: Figures) -> None:
    figures.heading("Matching labels to concepts, by threshold")
    labelled = tomllib.loads((files(__package__) / "datasheet_labels.toml").read_text("utf-8"))
    for threshold in (0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 1):
        matcher, counts = Matcher(threshold=threshold), Counter[str]()
        for name, labels in labelled.items():
            for label in labels:
                found = matcher.match(*label.split("|")).concept
                counts.update(
                    right=bool(found and found.name == name), true=name != "none", found=bool(found)
                )
        # A wrong concept states something false, and a missing one does not, so precision counts double.
        weighted = 1.25 * counts["right"] / (0.25 * counts["true"] + counts["found"])
        figures.report(
            f"{threshold:.2f}:",
            f"{_scores(counts)}, F0.5 {weighted:.3f}{' (used)' * (threshold == THRESHOLD)}",
        )


def _chips(figures: Figures, annotator: Annotator) -> None:
    figures.heading("Chip datasheets")
    for name, (supply, temperature, accuracies) in CHIPS.items():
        found = annotator.annotate(DATA / name)
        held = [
            set(found.texts("measures")) == accuracies.keys(),
            all(
                [fact.typical for fact in found.about("accuracy", it)][:1] == [accuracies[it]]
                for it in accuracies
            ),
            found.span("supply_voltage") == supply,
            found.span("operating_temperature") == temperature,
            found.texts("interface") == ["i2c"],
        ]
        figures.check(
            f"{name}: right, of quantities, accuracy, supply, operating range and interface", sum(held), 5
        )


def lorawan(figures: Figures, annotator: Annotator) -> None:
    figures.heading("Measured quantities of LoRaWAN devices, against their vendors' lists")
    halves = Counter[str](), Counter[str]()
    for line in (DATA / "lorawan_devices.jsonl").read_text("utf-8").splitlines():
        device = json.loads(line)
        document = Document([Block(Form.TEXT, (tidy(device["description"]),))], tidy(device["name"]))
        found = set(annotator.describe(document).texts("measures")) & set(_VENDORS_NAMES.values())
        truth = {_VENDORS_NAMES[name] for name in device["sensors"] if name in _VENDORS_NAMES}
        text = f"{document.title} {document.blocks[0].text}"
        named = [name for name in truth if MEASURANDS[name].pattern.search(text)]
        counts = halves[zlib.crc32(device["vendor"].encode()) % 2]
        counts.update(right=len(truth & found), true=len(truth), found=len(found), named=len(named))
    for name, counts in zip(
        ("vendors that the rules were developed on", "other vendors"), halves, strict=True
    ):
        figures.report(f"{counts['true']} quantities, of {name}:", _scores(counts))
        figures.report("share of them that the text names at all", counts["named"] / counts["true"])


def _speed(figures: Figures, annotator: Annotator) -> None:
    figures.heading("CPU time")
    times_ms = []
    for path in sorted((DATA / "pages").iterdir()):
        start = time.process_time()
        annotator.annotate(path)
        times_ms.append(1000 * (time.process_time() - start))
    figures.report("median text page, ms", median(times_ms))
    figures.check("slowest text page, libraries loaded, ms", max(times_ms), high=50)
    with tempfile.TemporaryDirectory() as folder:
        pdf = pypdfium2.PdfDocument.new()
        pdf.import_pages(pypdfium2.PdfDocument(DATA / "hdc1080.pdf"))
        pdf.import_pages(pypdfium2.PdfDocument(DATA / "tmp102.pdf"), list(range(40 - len(pdf))))
        pdf.save(path := Path(folder) / "forty.pdf")
        figures.check("a 40-page PDF, the whole command, s", _command_s(path), high=3)
    figures.report("a text page, the whole command, s", _command_s(min((DATA / "pages").iterdir())))


def _command_s(path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "hushmote_tools", "annotate", path, "--json"], check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    figures, annotator = Figures(), Annotator(WordModel.shipped())
    figures.heading("The acceptance check, on the pages that the shipped model was trained on")
    figures.score("datasheets")
    figures.heading("The same check, on four chips' PDFs that the rules were developed on")
    figures.score("datasheets", str(SHARED / "data/chip_sheets"))
    _cross_validate(figures)
    _sweep(figures)
    _chips(figures, annotator)
    lorawan(figures, annotator)
    _speed(figures, annotator)
    figures.finish()


if __name__ == "__main__":
    main()
