"""Chips' datasheets: their layouts in PDF, and their ways of writing figures."""

import json

import pytest

from hushmote.building.datasheets.reader.annotator import read_datasheet
from hushmote.errors import UserError
from tests.fuzz.mutator import fuzz, spoil_bytes
from tests.gateway.building.datasheets.samples import CHIP, pdf, row

KEYS = ("maker", "model", "kind", "measures", "supply_voltage", "operating_temperature", "interfaces")


@pytest.fixture
def read(tmp_path):
    def run(data):
        (path := tmp_path / "sheet").write_bytes(data.encode() if isinstance(data, str) else data)
        return read_datasheet(path)

    return run


def figures(description, concept):
    return [(fact.low, fact.typical, fact.high, fact.unit) for fact in description.about(concept)]


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_chips_sheet_gives_its_facts_and_no_others(read, is_turned):
    found = read(pdf(*CHIP, is_turned=is_turned))
    assert [found.as_dict()[key] for key in KEYS] == [
        *("Acme Devices", "AX310", "sensor", ["pressure", "temperature"]),
        *((1.7, 3.6), (-40, 85), ["i2c", "spi"]),
    ]
    assert figures(found, "supply_voltage") == [(1.7, None, 3.6, "V")]
    assert figures(found, "operating_temperature") == [(-40, 25, 85, "°C")]
    assert [fact.numbers for fact in found.about("accuracy") if fact.numbers] == [[0.8]]
    assert figures(found, "sleep_current") == [(None, 5e-7, 1e-6, "A")]
    assert [fact.numbers for fact in found.facts if fact.is_absolute_maximum] == [[-0.3, 4.2], [-55, 125]]


def test_tables_side_by_side_are_read_apart(read):
    page = [(50, 50, 18, "AX35 Humidity and Temperature Sensor")]
    for x, name, error, unit in ((50, "Humidity", "±2", "%RH"), (310, "Temperature", "±0.3", "°C")):
        xs = x, x + 90, x + 150, x + 200
        page += [(x, 100, 12, f"{name} Sensor Specification")]
        page += row(120, xs, "Parameter", "Condition", "Value", "Units")
        page += row(135, xs, "Accuracy tolerance", "Typ.", error, unit)
    errors = [(fact.quantity, fact.typical) for fact in read(pdf(page)).about("accuracy")]
    assert errors == [("humidity", 2), ("temperature", 0.3)]


def test_bold_features_are_read_and_close_numbers_and_marks_kept_apart(read):
    xs = 50, 200, 228, 256, 300
    page = [(50, 50, 18, "AX20 Pressure and Humidity Sensor"), (50, 80, 13, "Features")]
    page += [(50, 90, 9, "3 Absolute Maximum Ratings .......... 7")]
    page += [(50, 102, 9, "*SPI compatible"), (50, 130, 13, "Specifications")]
    page += row(150, xs, "Parameter", "Min", "Typ", "Max", "Unit")
    page += [(50, 175, 9, "Accuracy over temperature"), (223, 175, 9, "0.1250"), (255, 175, 9, "±0.5")]
    page += [(272.6, 171, 6, "2"), (300, 175, 9, "hPa"), (400, 168, 9, "at")]
    page += row(190, xs, "Operating pressure range", "260", "", "1260", "hPa")
    page += row(205, xs, "Accuracy", "", "5", "", "%")
    found = read(pdf(page))
    assert found.texts("interface") == ["spi"]
    assert [(it.quantity, it.numbers) for it in found.about("accuracy")] == [
        ("pressure", [0.125, 0.5]),
        ("", [5]),
    ]
    assert found.about("measuring_range", "pressure")[0].span == (260, 1260)


@pytest.mark.parametrize(
    ("line", "errors"),
    [
        ("- Accuracy: ±0.3 (typical) from -30°C to +110°C", [(None, 0.3, None, "°C")]),
        ("- Accuracy: 0.5°C (-25°C to +85°C)", [(None, 0.5, None, "°C")]),
        ("- Accuracy: 0 to 65 °C, ±1 °C", [(None, 1, None, "°C")]),
        ("- ±2°C (max.) accuracy from +25°C to +85°C", [(None, None, 2, "°C")]),
        ("- Accuracy: -0.5 to +0.5 °C", [(None, None, 0.5, "°C")]),
        ("- Accuracy: ±(0.3 °C + 0.005 °C per degree)", [(None, 0.3, None, "°C")]),
        ("Accuracy      15 °C - 35 °C      ± 0.8 °C", [(None, 0.8, None, "°C")]),
        (
            "Parameter   Min    Typ     Max    Unit\nAccuracy    -1.5   ±0.25   +1     °C",
            [(None, 0.25, 1.5, "°C")],
        ),
        ("Parameter   Min    Typ     Max    Unit\nAccuracy    -40            125    °C", []),
        ("- Accuracy: -40 to 125 °C", []),
        ("- High accuracy at 25 °C", []),
        ("- Full accuracy range: 0 to 65 °C", []),
    ],
)
def test_the_conditions_of_an_accuracy_are_not_the_accuracy(read, line, errors):
    assert figures(read(f"# Thermometer\n\n## Specifications\n\n{line}\n"), "accuracy") == errors


@pytest.mark.parametrize(
    ("written", "span"),
    [
        ("0 – 40’000 ppm", (0, 40_000)),
        ("400 to 2'000 ppm", (400, 2000)),
        ("0 to 20 000 ppm", (0, 20_000)),
        ("400 to 1\u202f500 ppm", (400, 1500)),
        ("400 - 1 500 ppm", (400, 1500)),
        ("- 10 ppm - 60 ppm", (-10, 60)),
        ("\uf02d10ppm \uf0a3 C \uf0a3 \uf02b60ppm", (-10, 60)),
        ("10 100 ppm", None),
    ],
)
def test_numbers_are_read_as_they_are_typeset(read, written, span):
    found = read(f"# CO2 sensor\n\n## Specifications\n\n| Measuring range | {written} |\n")
    assert [fact.span for fact in found.about("measuring_range") if fact.numbers] == [span] * bool(span)


CASES = {
    "accuracy_over_range": lambda it: figures(it, "accuracy") == [(None, 0.3, None, "°C")],
    "accuracy_unit_from_condition": lambda it: figures(it, "accuracy") == [(None, 0.8, None, "hPa")],
    "maker_act": lambda it: it.texts("maker") == ["Examplecorp Technology"],
    "model_from_heading": lambda it: it.texts("model") == ["QL3300"],
    "footnote_range": lambda it: figures(it, "operating_temperature") == [(-30, 25, 80, "°C")],
    "thermal_sensor": lambda it: (
        (it.span("supply_voltage"), it.span("operating_temperature")) == ((2.5, 5.5), (-30, 110))
    ),
    "serial_is_uart": lambda it: it.texts("interface") == ["i2c"],
    "numbers": lambda it: (
        [fact.numbers for fact in it.facts if fact.numbers] == [[60], [0, 30_000], [-0.3, 5.8], [0, 15_000]]
    ),
    "operating_under_absolute": lambda it: it.span("operating_temperature") == (-15, 55),
}


@pytest.mark.parametrize("name", CASES)
def test_layouts_that_were_misread(shared, name):
    found = read_datasheet(shared / f"cases/datasheets/{name}.txt")
    assert CASES[name](found), found


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("mcp9808.pdf", {"temperature": [0.25, 0.5]}),
        ("tc74.pdf", {"temperature": [2]}),
        ("scd4x.pdf", {"co2": [50], "humidity": [6], "temperature": [0.8]}),
        ("veml3328.pdf", {}),
    ],
)
def test_real_sheets_agree_with_their_labels(shared, name, errors):
    folder = shared / "data/chip_sheets"
    labels = map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    label = next(each for each in labels if each["file"] == name)
    description = read_datasheet(folder / "pages" / name)
    found = json.loads(json.dumps(description.as_dict()))
    found |= {"maker": found["maker"].split()[0], "measures": sorted(found["measures"])}
    scored = [key for key in KEYS if label[key] != "unscored"]
    assert [found[key] for key in scored] == [label[key] for key in scored]
    assert {fact.quantity: fact.numbers for fact in reversed(description.about("accuracy"))} == errors


def test_a_file_that_is_not_there_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.pdf: No such file"):
        read_datasheet(str(tmp_path / "absent.pdf"))


def _scrambled(chance, pages):
    """Moves, resizes, repeats and rewrites what is drawn, and so gets past PDFium to the layout."""
    pages = [list(page) for page in pages]
    texts = [item[3] for page in pages for item in page if isinstance(item[3], str)]
    texts += [
        "Min",
        "Unit",
        "Value",
        "Symbol",
        "Parameter",
        "•",
        "±",
        "-",
        "0",
        "(1)",
        "....",
        "9" * 400,
        "®",
    ]
    for _ in range(chance.choice((1, 3, 10, 40))):
        page = chance.choice(pages)
        item = list(page[at := chance.randrange(len(page))])
        field = chance.randrange(4)
        if isinstance(item[field], str):
            item[field] = chance.choice(texts)
        else:
            item[field] = chance.choice((0, -9, 0.01, 1e5, item[field] + chance.uniform(-40, 40)))
        page[at : at + 1] = chance.choice(
            ([tuple(item)], [tuple(item)], [tuple(item), page[at]], [page[at]] * 2)
        )
    return pdf(*pages)


@pytest.mark.parametrize(
    "spoil", [_scrambled, lambda chance, pages: spoil_bytes(chance, pdf(*pages))], ids=["layout", "bytes"]
)
def test_fuzzed_pdfs_are_read_or_refused(read, spoil):
    sound = read(pdf(*CHIP)).facts

    def take(data):
        found = read(data)
        json.dumps(found.as_dict(), allow_nan=False, ensure_ascii=False).encode()
        return found.facts == sound

    fuzz(take, [CHIP], spoil, 40, UserError)
