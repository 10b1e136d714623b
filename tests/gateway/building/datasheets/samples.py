"""Made-up datasheets, and a PDF writer that is just enough for them."""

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


def pdf(*pages, trailer=""):
    """Each page is a list of (x, y from the top, size, text)."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        stream = "".join(
            f"BT /F {size} Tf {x} {800 - y} Td <{text.encode('cp1252').hex()}> Tj ET\n"
            for x, y, size, text in page
        )
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}endstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects)} 0 R>>"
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
