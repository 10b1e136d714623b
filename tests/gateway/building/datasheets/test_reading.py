import json
import random

import pytest
from markdown_it import MarkdownIt

from benchmarks.datasheets import CHIPS
from hushmote.building.datasheets.description import Description
from hushmote.building.datasheets.reader import files
from hushmote.building.datasheets.reader.annotator import Annotator
from hushmote.building.datasheets.reader.markup import read_markdown
from hushmote_models.datasheets.model import SHIPPED, WordModel
from hushmote_tools.training.datasheets import shipped_text
from tests.gateway.building.datasheets.samples import MARKDOWN, pdf

ANNOTATOR = Annotator(WordModel.shipped())
KEYS = ("kind", "measures", "supply_voltage", "operating_temperature", "interfaces")
AX210 = ["sensor", ["humidity", "temperature"], [2.2, 5.5], [-20, 60], ["i2c"]]


def described(text) -> Description:
    return ANNOTATOR.describe(read_markdown(text))


def specified(rows, title="Widget relay"):
    return described(f"# {title}\n\n## Specifications\n\n{rows}\n")


@pytest.fixture
def annotate(hushmote, tmp_path):
    def run(data, name="sheet", fails=False):
        (path := tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        printed = hushmote("annotate", path, "--json", fails=fails)
        return printed if fails else json.loads(printed)

    return run


@pytest.mark.parametrize(
    "data",
    [
        MARKDOWN,
        MARKDOWN.replace("\n", "\r\n").encode("utf-8-sig"),
        MARKDOWN.encode("utf-16"),
        MARKDOWN.replace("−", "–").encode("cp1252"),
        MARKDOWN.replace("## ", "").replace("# ", ""),
        MARKDOWN.replace("## ", "##"),
        MARKDOWN.replace(" | ", "\t")
        .replace("| ", "")
        .replace(" |", "")
        .replace("\t\t", "\t-\t")
        .replace("\t\t", "\t-\t")
        .replace("−20\t60", "−20\t\t60")
        .replace("-20\t60", "-20\t\t60"),
        "<html><nav>SPI USB</nav><script>Supply voltage: 9 V</script>"
        + MarkdownIt("js-default").render(MARKDOWN),
    ],
    ids=["markdown", "windows", "utf-16", "ansi", "text", "tight-headings", "tabs", "html"],
)
def test_every_form_of_a_datasheet_gives_the_same_description(annotate, data):
    found = annotate(data)
    assert [found[key] for key in KEYS] == AX210
    assert (found["maker"], found["model"]) == ("Acme", "AX210")


@pytest.mark.parametrize(
    ("row", "volts"),
    [
        ("- Operating Voltage：DC 3.3V～5V", (3.3, 5)),
        ("- Power Supply: +3.3-5V", (3.3, 5)),
        ("- Power supply: DC12V", (12, 12)),
        ("- Supply voltage: 5 V ± 10%", (4.5, 5.5)),
        ("- Supply voltage: 5 +/- 0.25 VDC", (4.75, 5.25)),
        ("- Supply voltage: 3,3 V ... 5,5 V", (3.3, 5.5)),
        ("- VCC: 5v/3v3", (3.3, 5)),
        ("- Supply: 5 V, 20 mA", (5, 5)),
        ("- Supply voltage - 1800 mV to 3.6 V", (1.8, 3.6)),
        ("- Supply voltage (V): 2.7-5.5", (2.7, 5.5)),
        ("- Operating volatge: 5V", (5, 5)),
        ("- Voltage range: 3~5V", (3, 5)),
        ("- 3.3V to 5V operating voltage", (3.3, 5)),
        ("- Input voltage: 7-12V\n- Operating voltage: 5V", (5, 5)),
        ("- Input voltage (limits): 6-20V\n- Input voltage (recommended): 7-12V", (7, 12)),
        ("Minimum operating voltage: 2.5 V\nMaximum operating voltage: 5.5 V", (2.5, 5.5)),
        ("Supply voltage\n\n3 to 5 V", (3, 5)),
        ("| Operating voltage | 3.3V | Interface | I2C |", (3.3, 3.3)),
        ("| Size | 20 x 20 mm | Operating voltage | 3.3V |", (3.3, 3.3)),
        ("Operating voltage    3.3V/5V\nWeight               4 g", (3.3, 5)),
        (
            "<table><tr><td rowspan=2>Supply<td>current<td>2 mA"
            "<tr><td>voltage<td>3 to 5<sup>1</sup> V</table>",
            (3, 5),
        ),
        ("Parameter        Min   Typ   Max   Unit\nSupply voltage   1.8         3.6   V", (1.8, 3.6)),
        ("It can be powered from 2.7 V to 5.5 V, and is small.", (2.7, 5.5)),
        ("Weight: 4 g\nSupply voltage: 3 to 5 V\n---", (3, 5)),
        ("| Size | Operating voltage | Current |\n|-|-|-|\n| 20 mm | 3.3 V | 2 mA |", (3.3, 3.3)),
        ("- Maximum supply voltage: 6 V", None),
        ("- Output voltage: 0-3 V\n- Switching voltage: 250VAC/30VDC\n- Logic level: 3.3V", None),
        ("- Supply voltage (absolute maximum): 2 to 7 V", None),
        ("All figures are for VDD = 3 V.", None),
    ],
)
def test_a_supply_is_read_as_vendors_write_it(row, volts):
    assert specified(row).span("supply_voltage") == volts


@pytest.mark.parametrize(
    ("row", "degrees"),
    [
        ("- Working temperature: -45-85℃", (-45, 85)),
        ("- Operating Temp.: - 40 to + 85 deg C", (-40, 85)),
        ("- Operating temperature: -40° ~ 80°C", (-40, 80)),
        ("- Operating temperature: -40°C - -10°C", (-40, -10)),
        ("- Operating temperature: -4 to 140 °F (-20 to 60 °C)", (-20, 60)),
        ("- Operating environment: 0~50ºC, 10~90%RH", (0, 50)),
        ("- Operating environment: 10~90%RH, 0~50ºC", (0, 50)),
        ("- Temperature range: -10 to 70 °C", (-10, 70)),
        ("- Storage temperature: -40 to 125 °C", None),
        ("- Ambient temperature: 25 °C", None),
    ],
)
def test_an_operating_temperature_is_read_as_vendors_write_it(row, degrees):
    assert specified(row).span("operating_temperature") == degrees


def test_a_thermometers_range_is_what_it_measures():
    found = specified("- Temperature range: -200 to 1300 °C\n- Accuracy: ±1.8 °F", "Thermocouple probe")
    assert found.span("operating_temperature") is None
    assert found.about("measuring_range", "temperature")[0].span == (-200, 1300)
    assert found.about("accuracy", "temperature")[0].typical == 1


@pytest.mark.parametrize(
    ("text", "kind", "measures", "interfaces"),
    [
        (
            "# Q7\n\nThis breakout measures pressure, temperature and humidity, over I2C or SPI.",
            "sensor",
            ["pressure", "temperature", "humidity"],
            ["i2c", "spi"],
        ),
        (
            "# CO₂ gas sensor\n\nIt has temperature compensation. Output: analog voltage. It has no I2C.",
            "sensor",
            ["co2"],
            ["analog"],
        ),
        (
            "# Flood sensor\n\nIt warns of leaks in any room. It also contains a temperature sensor.",
            "sensor",
            ["water", "temperature"],
            [],
        ),
        (
            "# Q7\n\nIt has sensors such as wind speed, humidity, wind direction, solar power, and CO2.",
            "sensor",
            ["humidity", "co2"],
            [],
        ),
        ("# Q7\n\nIndustrial pressure transmitter", "sensor", ["pressure"], []),
        (
            "# Analog Sound Level Meter\n\nIt can tell you how loud a room is, in any light.",
            "sensor",
            ["sound"],
            ["analog"],
        ),
        (
            "# Light sensor\n\nIt has a 16-bit analog-to-digital converter. Plug your board into USB.",
            "sensor",
            ["light"],
            [],
        ),
        (
            "# Q7 carrier\n\nA driver for one stepper motor, with current sensing and PWM inputs.",
            "actuator",
            [],
            ["pwm"],
        ),
        (
            "# Q7\n\nA development board with a dual-core processor, two ADCs, USB and CAN.",
            "processor",
            [],
            ["usb", "analog", "can"],
        ),
    ],
)
def test_prose_says_what_a_device_is(text, kind, measures, interfaces):
    found = described(text).as_dict()
    assert (found["kind"], found["measures"], found["interfaces"]) == (kind, measures, interfaces)


def test_a_pdfs_numbers_go_to_the_columns_that_they_stand_in(annotate):
    def table(y, heading, *rows):
        cells = [
            (x, y + 20 + 14 * at, 9, text)
            for at, row in enumerate([("Parameter", "Min", "Typ", "Max", "Unit"), *rows])
            for x, text in zip((50, 350, 400, 450, 500), row, strict=True)
            if text
        ]
        return [(50, y, 13, heading), *cells]

    first = [
        (50, 50, 18, "AX210 Pressure Sensor"),
        (50, 80, 9, "The AX210 measures pressure, and has an SPI interface."),
    ]
    second = table(50, "Absolute Maximum Ratings", ("Supply voltage", "-0.3", "", "7", "V"))
    second += table(
        150, "Characteristics", ("Supply voltage", "1.7", "", "3.6", "V"), ("Accuracy", "", "", "50", "Pa")
    )
    found = annotate(pdf(first, second[::-1]))
    assert found["supply_voltage"] == [1.7, 3.6]
    (accuracy,) = [fact for fact in found["facts"] if fact["concept"] == "accuracy"]
    assert [accuracy[key] for key in ("typical", "high", "unit", "page", "words")] == [
        None,
        0.5,
        "hPa",
        2,
        "Accuracy | 50 | Pa",
    ]


@pytest.mark.parametrize("name", CHIPS)
def test_a_chips_ratings_are_not_taken_for_its_operating_conditions(shared, name):
    supply, temperature, accuracies = CHIPS[name]
    found = ANNOTATOR.annotate(shared / "data/datasheets" / name)
    assert (found.span("supply_voltage"), found.span("operating_temperature")) == (supply, temperature)
    assert {it: found.about("accuracy", it)[0].typical for it in found.texts("measures")} == accuracies
    assert (found.text("maker"), found.name, found.texts("interface")) == (
        "Texas Instruments",
        name[:-4].upper(),
        ["i2c"],
    )
    assert any(fact.is_absolute_maximum and fact.concept == "supply_voltage" for fact in found.facts)
    assert all(fact.words and fact.page for fact in found.facts)


_LOCKED = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (pdf([], []), "a scan"),
        (pdf([(50, 50, 9, "secret")], trailer=_LOCKED), "encrypted"),
        (pdf([(50, 50, 9, "x")])[:90], "damaged"),
        (pdf(*[[]] * 501), "limit is 500"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a PDF, HTML"),
        (b" \n", "empty"),
        (b"a" * (files.MAX_TEXT_BYTES + 1), "over 1 MB"),
    ],
    ids=["scanned", "encrypted", "cut", "long", "picture", "empty", "huge"],
)
def test_a_file_that_cannot_be_read_gets_its_cause(annotate, data, complaint):
    assert complaint in annotate(data, fails=True)


@pytest.mark.parametrize(
    "text",
    [
        "# Feuchtesensor\n\nDer Sensor ist für die Messung von Temperatur.\n\n- VCC: 3,3 V bis 5 V",
        "# 温湿度传感器 Sensor\n\n这是一款数字温湿度传感器，使用简单。\n\n- VCC: 3.3V~5V",
        "# Scones\n\nMix the flour and butter, and bake at 200 °C for 12 minutes.",
    ],
)
def test_what_is_foreign_or_no_datasheet_is_unknown(annotate, text):
    found = annotate(text)
    assert [found[key] for key in (*KEYS, "facts")] == [None, [], None, None, [], []]
    assert found["note"]


def test_a_bad_file_keeps_its_place_among_the_others(tmp_path, capsys):
    from hushmote_tools.cli import main

    (good := tmp_path / "good.md").write_text(MARKDOWN)
    assert main(["annotate", str(tmp_path / "absent.md"), str(good), "--json"]) == 1
    assert [json.loads(line)["kind"] for line in capsys.readouterr().out.splitlines()] == [None, "sensor"]


def test_a_mangled_datasheet_never_crashes_and_its_facts_stay_in_order():
    chance = random.Random(1)
    pieces = [*"|-±~,.:/()#<>%°\n\t0 9", "<td>", "</table>", " V", " °F", " mA", " dB", " to ", "Max", "<h2>"]
    for _ in range(150):
        text = list(MARKDOWN)
        for _ in range(40):
            text[chance.randrange(len(text))] = chance.choice(pieces)
        found = described("".join(text))
        assert Description.from_dict(json.loads(json.dumps(found.as_dict(), allow_nan=False))) == found
        assert all(fact.words for fact in found.facts)


def test_the_shipped_model_is_what_its_command_builds_and_holds_only_words(shared):
    text = SHIPPED.read_text()
    assert text == shipped_text(shared / "data/datasheets")
    counts = json.loads(text)["counts"]
    assert all(word.isalnum() for model in counts.values() for words in model.values() for word in words)
