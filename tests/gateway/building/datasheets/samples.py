"""Made-up datasheets, and a PDF writer that is just enough for them."""

import re

_SYMBOLS = str.maketrans("≤Ωμ", "£Wm")

MARKDOWN = """\
# AX210 Humidity and Temperature Sensor

The AX210 measures relative humidity and temperature. It talks to its host over I²C.

## Absolute maximum ratings

| Parameter | Min | Max | Unit |
| --- | --- | --- | --- |
| Supply voltage | -0.3 | 7 | V |
| Operating temperature | -55 | 150 | °C |

## Specifications

| Parameter | Min | Typ | Max | Unit |
| --- | --- | --- | --- | --- |
| Supply voltage | 2.2 | 3.3 | 5.5 | V |
| Operating temperature | −20 | | 60 | °C |
| Temperature range | -20 | | 60 | °C |
| Temperature accuracy | | ±0.8 | | °C |
| Temperature resolution | | 0.25 | | °C |
| Humidity range | 0 | | 100 | %RH |
| Humidity accuracy | | ±3 | | %RH |
| Membrane pore width | | 2 | | µm |

- Manufacturer: Acme

## Getting started

Connect the board's USB port, and open the UART at 9600 baud. Operating voltage: 12 V
"""


def _drawn(item):
    if not isinstance(item[3], str):
        left, top, right, bottom = item
        return f"{left} {800 - top} m {right} {800 - bottom} l S\n"
    x, y, size, text = item
    font, text = "B" if text.startswith("*") else "F", text.removeprefix("*")
    runs = (
        f"/S {size} Tf <{run.translate(_SYMBOLS).encode('latin-1').hex()}> Tj"
        if run in "≤Ωμ"
        else f"/{font} {size} Tf <{run.encode('cp1252').hex()}> Tj"
        for run in re.findall("[≤Ωμ]|[^≤Ωμ]+", text)
    )
    return f"BT {x} {800 - y} Td {' '.join(runs)} ET\n"


def pdf(*pages, trailer="", is_turned=False):
    """Each page is a list of texts, as (x, y from the top, size, text), and of rules, as (x, y, x, y).

    A text that starts with a star is bold.
    """
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "",
        "<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
        "/B<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold/Encoding/WinAnsiEncoding>>"
        "/S<</Type/Font/Subtype/Type1/BaseFont/Symbol>>>>",
    ]
    shape = "/MediaBox[0 0 800 600]/Rotate 90" if is_turned else "/MediaBox[0 0 600 800]"
    for page in pages:
        stream = "0 1 -1 0 800 0 cm\n" * is_turned + "".join(map(_drawn, page))
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}endstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R{shape}/Resources<</Font 3 0 R>>/Contents {len(objects)} 0 R>>"
        )
    kids = " ".join(f"{5 + 2 * at} 0 R" for at in range(len(pages)))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{table}{end}".encode()


def row(y, xs, *cells):
    return [(x, y, 9, text) for x, text in zip(xs, cells, strict=False) if text]


def _running(number):
    return [
        (50, 30, 9, "AX310 Datasheet"),
        (50, 780, 7, f"© 2024 Acme Devices AG, document DS40021, page {number}"),
    ]


_COLUMNS = 52, 202, 252, 292, 332, 372, 412
# A chip's sheet: a cover, two columns of text, a ruled table with merged cells, and legal text.
CHIP = [
    [*_running(1), (50, 300, 26, "AX310"), (50, 330, 16, "Barometric pressure and temperature sensor")],
    [
        *_running(2),
        *((x, 110, 12, text) for x, text in ((50, "Features"), (310, "Description"))),
        *row(
            130,
            (50, 310),
            "• Pressure and temperature in one small package",
            "The AX310 measures pressure and temperature, and",
        ),
        *row(
            142,
            (50, 310),
            "• I2C and SPI, on one serial port with four pins",
            "has an analog signal path that is trimmed at the factory.",
        ),
        *row(
            154,
            (50, 310),
            "• Operating range: Pressure: 300 - 1 100 hPa",
            "It suits weather stations, drones and other small devices.",
        ),
        (50, 200, 12, "Absolute maximum ratings"),
        (50, 220, 9, "Supply voltage ................................ - 0.3 V to 4.2 V"),
        (50, 232, 9, "Operating temperature ................. -55°C ≤ TA ≤ +125°C"),
    ],
    [
        *_running(3),
        (50, 98, 12, "Sensor data"),
        (50, 110, 9, "Table 2: Figures of the sensor"),
        (292, 130, 9, "Values"),
        *row(136, _COLUMNS, "Parameter", "Symbol", "", "", "", "Unit", "Note / Test Condition"),
        *row(142, _COLUMNS, "", "", "Min.", "Typ.", "Max."),
        *row(160, _COLUMNS, "Supply voltage ripple", "VDD", "1", "", "50", "mV"),
        *row(176, _COLUMNS, "Supply voltage I/O domain", "VDDIO", "1.2", "", "3.6", "V"),
        *row(192, _COLUMNS, "Supply voltage, internal domains", "VDD", "1.7", "", "3.6", "V"),
        (344.6, 189, 6, "1"),
        *row(208, _COLUMNS, "", "", "-40", "25", "85", "", "operational"),
        *row(216, _COLUMNS, "Operating temperature", "TA", "", "", "", "°C"),
        *row(224, _COLUMNS, "", "", "0", "", "65", "", "full accuracy"),
        *row(240, _COLUMNS, "Absolute pressure", "Ap", "", "+/-80", "", "Pa", "300 - 1100 hPa"),
        *row(251, _COLUMNS, "accuracy"),
        *row(268, _COLUMNS, "Temperature accuracy", "At", "", "see Fig. 4", "", "°C"),
        *row(284, _COLUMNS, "Sleep current", "", "", "0.5", "1", "μA"),
        *((50, y, 550, y) for y in (120, 148, 164, 180, 196, 228, 256, 272, 288)),
        (250, 212, 370, 212),
        (410, 212, 550, 212),
        *((x - 2, 120, x - 2, 288) for x in (*_COLUMNS, 552)),
        (50, 297, 5, "1"),
        (55, 300, 8, "Drift is given for the operating temperature range of 5 to 60 °C."),
    ],
    [
        *_running(4),
        (50, 110, 12, "Registers"),
        *row(130, (50, 200), "Supply voltage", "1"),
        (50, 150, 9, "A host may forward the readings over its UART, or show them as a PWM signal."),
        (50, 170, 9, "Copying breaches the Digital Millennium Copyright Act. Widgets are by Otherco Inc."),
    ],
]
