"""Checks a whole recording for °F with no unit, and for numbers that stand for no value."""

from collections import Counter

import numpy as np

from hushmote.ingest.files.batch import Batch
from hushmote.ingest.files.numbers import is_reading
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, either, shown
from hushmote.quantities import is_setpoint, quantity_of

_LIKE_FAHRENHEIT = (50, 120)  # as °C it is hotter than any weather, and past it lie the errors of sensors
_CODES = (-99, -99.9, -200, -888.88, -888.9, -999, -999.9, -6999, -7999, -9999, -99999, -32768)
_LOW = -50  # a channel that has other values down here may really read a code's number
_MOST_TOLD = 8


class SanityChecks:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._codes_are_settled = any(code.lower() == "none" or is_reading(code) for code in options.missing)
        self._warm: Counter[tuple[str, str]] = Counter()  # how many more readings are like °F than are not
        self._codes: Counter[tuple[str, float]] = Counter()
        self._runs_low: set[str] = set()

    def add(self, batch: Batch) -> None:
        for channel, values in batch.values.items():
            node = batch.node if channel == "value" else ""  # which then names the quantity
            if channel not in batch.units and _is_judged_as_celsius(node, channel):
                like = np.count_nonzero((values > _LIKE_FAHRENHEIT[0]) & (values < _LIKE_FAHRENHEIT[1]))
                self._warm[node, channel] += int(2 * like - np.count_nonzero(values == values))
            if (node or channel) not in self._runs_low and len(low := values[values < _LOW]):
                if np.isin(low, _CODES).all():
                    self._codes.update((node or channel, code) for code in low.tolist())
                else:
                    self._runs_low.add(node or channel)

    def finish(self, names_seen: set[str]) -> None:
        """Raises what was found. `names_seen` has all columns, channels and nodes, in lower case."""
        for name in (*self._options.keep, *self._options.ignore, *self._options.units):
            if name.casefold() not in names_seen:
                raise FileProblem(
                    f"an option names {shown(name)}, but no column, channel or node has that name."
                )
        if problem := self.problem():
            raise problem

    def problem(self) -> FileProblem | None:
        """Everything that was found, as one problem."""
        found = {}  # by the option that settles it
        for node, channel in +self._warm:
            cause = f"{shown(node or channel)} has no unit, and reads mostly over {_LIKE_FAHRENHEIT[0]}."
            found[channel] = FileProblem(cause, fixes=either("--unit", f"{channel}=F", f"{channel}=C"))
        for (name, code), count in self._codes.items():
            if name not in self._runs_low and not self._codes_are_settled:
                often = "once" if count == 1 else f"{count:,} times"
                cause = (
                    f"{shown(name)} reads exactly {code:g} {often}, far from its other values. It"
                    " may be a code for no value."
                )
                found[f"{code:g}"] = FileProblem(cause, fixes=either("--missing", f"{code:g}", "none"))
        problems = list(found.values())
        if not problems:
            return None
        problems[0].others = problems[1:_MOST_TOLD]
        return problems[0]


def _is_judged_as_celsius(node: str, channel: str) -> bool:
    found = quantity_of(node or channel)
    return found is not None and found.unit == "°C" and not is_setpoint(node or channel)
