"""History as CSV or as SenML (RFC 8428)."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.quantities import QUANTITIES, quantity_of
from hushmote.series.samples import Samples
from hushmote.series.text import iso_times, shown, shown_time_errors
from hushmote.store.series import Series
from hushmote.units import symbol

Pages = Iterable[tuple[Series, Samples]]
Texts = NDArray[np.object_]
_ROWS_AT_ONCE = 25_000

# From the IANA registries of RFC 8428 and RFC 8798. Other units go in a field of our own.
_SENML_UNITS = {"°C": "Cel", "%": "/100", "m³": "m3", "µg/m³": "ug/m3", "L": "l"} | {
    unit: unit
    for unit in ("K", "Pa", "hPa", "lx", "ppm", "V", "mV", "A", "mA", "W", "kW", "Wh", "kWh", "m", "mm")
}


def csv_cells(*texts: str) -> str:
    """Users' text as part of a row. An apostrophe keeps a spreadsheet from taking it for a formula."""
    row = io.StringIO()
    csv.writer(row).writerow(["", *(re.sub(r"^(?=\s*[=+\-@])", "'", text) for text in texts)])
    return row.getvalue()[1:-2]


def as_csv(pages: Pages) -> Iterator[str]:
    yield "time,node,channel,value,quality,bound,time_error_s,unit\n"
    for series, samples in _in_pieces(pages):
        yield _csv(series, samples)


def as_senml(pages: Pages) -> Iterator[str]:
    separator = "[\n"
    for series, samples in _in_pieces(pages):
        yield separator + _senml(series, samples).removesuffix(",\n")
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def _in_pieces(pages: Pages) -> Pages:
    """A week of samples that are seconds apart would be hundreds of megabytes of text."""
    for series, samples in pages:
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            yield series, samples[start : start + _ROWS_AT_ONCE]


def _csv(series: Series, samples: Samples) -> str:
    names, unit = csv_cells(series.node, series.channel), csv_cells(series.unit)
    cells = _cells(
        iso_times(samples.time_ms),
        _texts(samples.value, lambda value: f",{names},{shown(value, series.kind)},"),
        samples.quality,
        _texts(samples.bound, lambda bound: f",{np.format_float_positional(bound, trim='-')},"),
        _texts(shown_time_errors(samples.time_error_s), lambda error: f"{error},{unit}\n"),
    )
    cells[np.isnan(samples.value), 1:4] = f",{names},,", "gap", ",,"
    return "".join(cells.ravel().tolist())


def _senml(series: Series, samples: Samples) -> str:
    """A record must have a value, so a gap is a text under a name of its own."""
    name = f"hushmote/{_senml_name(series.node)}/{_senml_name(series.channel)}"
    is_humidity = series.unit and quantity_of(series.channel, series.unit) is QUANTITIES["humidity"]
    unit = "%RH" if is_humidity else _SENML_UNITS.get(symbol(series.unit))
    labels = {"u": unit} if unit else {"unit": series.unit} if series.unit else {}
    is_binary, is_gap = series.kind == Kind.BINARY, np.isnan(samples.value)
    heads = np.array([f'{{"n": "{name}", "t": ', f'{{"n": "{name}/quality", "t": '], object)
    cells = _cells(
        heads[is_gap.astype(int)],
        list(map(repr, (samples.time_ms / 1000).tolist())),
        _texts(samples.value, lambda value: _more(vb=bool(value)) if is_binary else _more(v=value, **labels)),
        list(map(cache(lambda quality: _more(quality=quality)), samples.quality.tolist())),
        _texts(samples.bound, lambda bound: _more(bound=bound)),
        _texts(
            shown_time_errors(samples.time_error_s),
            lambda error: _more(time_error_s=error if error < np.inf else "inf"),
        ),
        ["},\n"] * len(samples),
    )
    cells[is_gap, 2:6] = _more(vs="gap"), "", "", ""
    return "".join(cells.ravel().tolist())


def _more(**fields: object) -> str:
    """Further fields of a JSON object."""
    return f", {json.dumps(fields, ensure_ascii=False)[1:-1]}"


def _texts(numbers: NDArray[np.float64], text_of: Callable[[float], str]) -> Texts:
    """Readings repeat, so each is put into words once. By their bits, since -0 equals 0."""
    distinct, which = np.unique(numbers.view(np.int64), return_inverse=True)
    return np.array(list(map(text_of, distinct.view(np.float64).tolist())), object)[which]


def _cells(*columns: Texts | list[str]) -> Texts:
    cells = np.empty((len(columns[0]), len(columns)), object)
    for at, column in enumerate(columns):
        cells[:, at] = column
    return cells


def _senml_name(name: str) -> str:
    """SenML allows few characters in a name. Each byte of any other becomes :XX."""
    return re.sub(r"[^A-Za-z0-9._-]", lambda found: ":" + found[0].encode().hex(":").upper(), name)
