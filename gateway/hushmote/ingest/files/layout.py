"""Decides what each column of a table is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hushmote.ingest.files import names, other_columns, time_formats, zones
from hushmote.ingest.files.channel_names import channel_names, parse_header
from hushmote.ingest.files.numbers import is_reading, is_value
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings, either, shown
from hushmote.ingest.files.table import Chunk
from hushmote.ingest.files.units import unit_in_cell

_NODE_KEYS = (
    *("node", "nodeid", "moteid", "mote", "entityid", "deviceid", "sensorid", "stationid", "loggerid"),
    *(thing + number for thing in ("node", "device", "sensor", "station") for number in ("index", "number")),
)
_STATISTIC_KEYS = ("statisticid", "metadataid")  # Home Assistant's long-term statistics
_PERHAPS_NODE_KEYS = (
    *("device", "sensor", "logger", "station", "nodename", "devicename", "sensorname"),
    *("deveui", "mac", "host", "room", "location", "name", "id", "chipid", "macaddress"),
)
_CHANNEL_KEYS = ("channel", "field", "metric", "variable", "quantity", "parameter", "measurement")
_VALUE_KEYS = ("value", "reading")
_ZONE_KEYS = ("tz", "timezone", "zone", "offset", "utcoffset", "tzoffset")
_TIME_PARTS = re.compile("[ap]m", re.IGNORECASE), re.compile(r"[-+]\d\d?(:?\d\d)?")
_UNIT_KEYS = ("unit", "units", "unitofmeasurement")
_NOTE_KEYS = ("note", "notes", "comment", "comments", "remark", "remarks")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?")
_DAY_COUNT = re.compile(r"[3-6]\d{4}([.,]\d+)?")  # a spreadsheet's, from 1982 to 2091
# Exports, each known by some of its columns, with those of its columns that hold no readings.
_INTEL, _FLUX = {"epoch", "moteid"}, {"result", "table", "time"}
_BOOKKEEPING: tuple[tuple[set[str], set[str]], ...] = (
    ({"sensorid", "sensortype", "location"}, {"location", "lat", "lon"}),  # Sensor.Community
    (_INTEL, {"epoch"}),
    (_FLUX, {"result", "table", "start", "stop"}),
    ({"channel", "value"}, {"quality", "bound", "timeerrors"}),
    ({"createdat", "entryid"}, {"entryid", "latitude", "longitude", "elevation", "status"}),
    ({"entityid", "lastchanged"}, {"lastupdated", "hvacaction", "action", "operationmode"}),
    *(({key}, {"id", "created", "createdts", "lastreset", "lastresetts"}) for key in _STATISTIC_KEYS),
    ({"metadataid", "startts"}, {"start"}),
)


@dataclass(frozen=True)
class ValueColumn:
    index: int
    channel: str
    unit: str


@dataclass(frozen=True)
class Layout:
    """Columns, by their place in the header."""

    time: tuple[int, ...]
    node: tuple[int, ...]
    channel: int | None  # only a long file has one
    unit: int | None
    values: tuple[ValueColumn, ...]
    unnamed: tuple[int, ...]  # these must stay empty
    implies_utc: bool
    result: int | None  # of an InfluxDB query, unless it is part of the node's name
    events: tuple[int, ...]  # a row with words in one of these, and no values, is not a gap


def find_layout(chunk: Chunk, options: ReadOptions, survey: other_columns.Survey) -> Layout:
    columns = _Columns(chunk, options, survey)
    keys = set(columns.keys)
    time = tuple(map(columns.claim, options.time_columns))
    node = tuple(map(columns.claim, options.node_columns))
    channel = columns.claim(options.channel_column) if options.channel_column else None
    value = columns.claim(options.value_column) if options.value_column else None
    kept = {name.casefold() for name in options.keep}
    columns.drop({name.casefold() for name in options.ignore})
    for marks, unread in _BOOKKEEPING:
        if marks <= keys:
            columns.free = [i for i in columns.free if columns.keys[i] not in unread - kept]

    time = time or columns.claim_time()
    time += columns.claim_rest_of(time)
    events = columns.claim_notes()
    columns.drop_other_times(time)
    columns.drop_row_numbers(time)
    if channel is None and (value is not None or columns.find(_VALUE_KEYS) is not None):
        channel = columns.claim_any(_CHANNEL_KEYS)
    if channel is not None and value is None and (value := columns.claim_any(_VALUE_KEYS)) is None:
        raise FileProblem(f"name the column of values with --value-column. {columns.listing}")
    unit = columns.claim_any(_UNIT_KEYS)
    unnamed = columns.claim_unnamed()
    if keys >= _FLUX or columns.keys[:2] in (["name", "tags"], ["name", "time"]):
        tags = columns.claim_tags(long=channel is not None)
        node = node or tags
    elif not node:
        node = columns.claim_node(named=options.node is not None)

    is_long = channel is not None or columns.find(_VALUE_KEYS) is not None
    if value is None or channel is not None:
        events += columns.claim_text(node, is_long, spare=value is None)
    if channel is not None and columns.free:
        name = chunk.header[columns.free[0]]
        fixes = [tuple(("--node-column", chunk.header[at]) for at in (*node, columns.free[0]))]
        cause = f"the column {shown(name)} may tell series apart."
        raise FileProblem(cause, fixes=fixes + either("--ignore", name))
    if value is None and kept:
        columns.free = [i for i in columns.free if kept & columns.spellings(i)]
    values = _value_columns(chunk, columns.free if value is None else [value])
    if not values:
        problem = NoReadings if kept or options.ignore else FileProblem
        raise problem(f"no column of values is left to read. {columns.listing}")
    if unit is not None and len(values) > 1 and keys.isdisjoint(_STATISTIC_KEYS):
        cause = f"one unit column cannot serve {len(values)} channels."
        raise FileProblem(cause, fixes=either("--ignore", chunk.header[unit]))
    result = columns.keys.index("result") if keys >= _FLUX else None
    result = None if result in node else result
    return Layout(time, node, channel, unit, values, unnamed, keys >= _INTEL, result, events)


def _value_columns(chunk: Chunk, indices: list[int]) -> tuple[ValueColumn, ...]:
    headers = [chunk.header[at] for at in indices]
    named = channel_names(headers, [chunk.units[at] if chunk.units else "" for at in indices])
    for channel, count in Counter(each.name for each in named).items():
        names.check(channel)
        if count > 1:
            uses = Counter(chunk.header)
            apart = (f"{it} {at}" if it and uses[it] > 1 else it for at, it in enumerate(chunk.header, 1))
            fixes = either("--header", ",".join(name.replace(",", "") for name in apart))
            raise FileProblem(f"{count} columns are named {shown(channel)}.", fixes=fixes)
    for each in named:
        names.check(each.unit)
    return tuple(
        ValueColumn(at, each.name, each.unit or _unit_in_cells(chunk.columns[at]))
        for at, each in zip(indices, named, strict=True)
    )


def _unit_in_cells(cells: Sequence[str]) -> str:
    """The unit that follows the first number, unless some numbers have none."""
    unit = unit_in_cell(next(filter(other_columns.is_like_a_reading, filter(None, cells)), ""))
    return unit if unit and not any(map(is_reading, set(cells))) else ""


class _Columns:
    """Gives each column of a table one role."""

    def __init__(self, chunk: Chunk, options: ReadOptions, survey: other_columns.Survey) -> None:
        self._chunk, self._note, self._survey = chunk, options.note, survey
        self._header, self._marked = chunk.header, chunk.tags
        self._kept = {name.casefold() for name in options.keep}
        self._first = [next(filter(None, map(str.strip, cells)), "") for cells in chunk.columns]
        self.keys = [names.key(name) for name in chunk.header]
        self.free = list(range(len(chunk.header)))
        self.listing = f"The columns are {', '.join(map(shown, chunk.header[:30]))}."

    def spellings(self, index: int) -> set[str]:
        """The names by which an option may refer to a column."""
        return {self._header[index].casefold(), parse_header(self._header[index]).name.casefold()}

    def drop(self, ignored: set[str]) -> None:
        self.free = [i for i in self.free if not ignored & self.spellings(i)]

    def find(self, keys: tuple[str, ...]) -> int | None:
        return next((i for key in keys for i in self.free if self.keys[i] == key), None)

    def claim(self, name: str) -> int:
        for index in self.free:
            if name.casefold() in self.spellings(index):
                return self._take(index)[0]
        raise FileProblem(f"there is no column {shown(name)}, or it is named twice. {self.listing}")

    def claim_any(self, keys: tuple[str, ...]) -> int | None:
        index = self.find(keys)
        return None if index is None else self._take(index)[0]

    def claim_time(self) -> tuple[int, ...]:
        kinds = {i: time_formats.kind(self._first[i]) for i in self.free}
        named = [i for key in (*names.TIME_KEYS, "startts") for i in self.free if self.keys[i] == key]
        named += [i for i in self.free if names.is_time(self._header[i]) and i not in named]
        if whole := [i for i in named if kinds[i] in ("moment", "epoch")]:
            return self._take(next(filter(self._states_zone, whole), whole[0]))
        dates = [i for i in self.free if kinds[i] == "date" or self.keys[i] == "date"]
        clocks = [
            i for i in self.free if time_formats.is_clock(self._first[i]) or self.keys[i] in ("time", "hour")
        ]
        if pairs := [(date, clock) for date in dates for clock in clocks if date != clock]:
            return self._take(*max(pairs, key=lambda pair: sum(i in named for i in pair)))
        likely = named[:1] or [i for i in self.free if kinds[i] in ("moment", "date")]
        likely = likely or [i for i in self.free[:1] if kinds[i]]
        if len(likely) != 1:
            fixes = either("--time-column", *(self._header[i] for i in likely[:4]))
            cause = "several columns hold times." if fixes else "name the column of times with --time-column."
            raise FileProblem(f"{cause} {self.listing}", fixes=fixes)
        return self._take(likely[0])

    def _states_zone(self, index: int) -> bool:
        return (
            time_formats.has_zone(self._first[index]) or zones.zone_in_header(self._header[index]) is not None
        )

    def drop_other_times(self, time: tuple[int, ...]) -> None:
        """Leaves out the same time in another spelling, and times such as that of the day's maximum."""
        others = [i for i in self._optional() if self._holds_times(i)]
        self._take(*others)
        values = [i for i in self.free if is_reading(self._first[i]) and i > time[0]]
        for index in others:
            is_between = (
                values and values[0] < index < values[-1] and names.mentions_time(self._header[index])
            )
            is_alike = time_formats.kind(self._first[index]) == time_formats.kind(self._first[time[0]])
            if is_between and is_alike and self._chunk.columns[index] != self._chunk.columns[time[0]]:
                raise FileProblem(
                    f"column {index + 1}, {shown(self._header[index])}, has times of its own. If it starts a"
                    " second table, save each in a file of its own.",
                    fixes=either("--ignore", self._header[index]),
                )

    def _holds_times(self, index: int) -> bool:
        first, header = self._first[index], self._header[index]
        if time_formats.kind(first) == "epoch" or _DAY_COUNT.fullmatch(first):
            return names.is_time(header)
        return (
            bool(header)
            and not is_reading(first)
            and bool(time_formats.kind(first) or _CLOCK.fullmatch(first))
        )

    def drop_row_numbers(self, time: tuple[int, ...]) -> None:
        node_keys = {*_NODE_KEYS, *_PERHAPS_NODE_KEYS} - {"id"}
        others = (i for i in self._optional() if self.keys[i] not in node_keys and i not in self._marked)
        found = [i for i in others if other_columns.is_row_number(self._chunk, i, time)]
        self._take(*found[: len(self.free) - 1])

    def claim_notes(self) -> tuple[int, ...]:
        return self._take(*(i for i in self._optional() if self.keys[i] in _NOTE_KEYS))

    def claim_text(self, node: tuple[int, ...], is_long: bool, spare: bool) -> tuple[int, ...]:
        """Leaves out columns of words, and gives those that hold events. `spare` keeps the last column."""
        doubtful = tuple(
            i
            for i in self._optional()
            if other_columns.is_label(self._header[i]) or not other_columns.is_like_a_reading(self._first[i])
        )
        surveyed = self._survey(self._chunk, doubtful, node) if doubtful else {}
        text = {i: it for i, it in surveyed.items() if it.words and not it.has_readings}
        events = [i for i, it in text.items() if other_columns.holds_events(self._header[i], it)]
        left_out = [
            i
            for i, it in text.items()
            if i in events or (not is_long and other_columns.describes(self._header[i], it))
        ]
        if not left_out or (spare and len(left_out) == len(self.free)):
            return ()
        self._take(*left_out)
        listed = ", ".join(shown(parse_header(self._header[i]).name) for i in left_out[:8])
        self._note(f"Left out, as they hold words and no readings: {listed}{', …' if left_out[8:] else '.'}")
        return tuple(events)

    def _optional(self) -> list[int]:
        """The free columns that the user has not asked for."""
        return [i for i in self.free if not (self._kept and self._kept & self.spellings(i))]

    def claim_rest_of(self, time: tuple[int, ...]) -> tuple[int, ...]:
        """Claims the columns of AM or PM, and of the offset from UTC."""
        text, found = " ".join(self._first[i] for i in time), []
        for pattern in _TIME_PARTS:
            for i in (i for i in self.free if pattern.fullmatch(self._first[i])):
                if time_formats.kind(f"{text} {self._first[i]}") == "moment" and (
                    self.keys[i] in _ZONE_KEYS or self._first[i].isalpha()
                ):
                    text = f"{text} {self._first[i]}"
                    found.append(i)
        return self._take(*found)

    def claim_unnamed(self) -> tuple[int, ...]:
        """Claims columns with no name. Gives all but a first one, which holds row numbers."""
        return tuple(filter(None, self._take(*(i for i in self.free if not self._header[i]))))

    def claim_tags(self, long: bool) -> tuple[int, ...]:
        """Claims InfluxDB's measurement and tags, which together name a series."""
        named = {*self._marked, *(i for i in self.free if self.keys[i] in ("name", "tags", *_NODE_KEYS))}
        tags = [i for i in self.free if long or i in named or not is_value(self._first[i])]
        tags.sort(key=lambda i: (self.keys[i] not in ("measurement", "name"), self._header[i]))
        return self._take(*tags)

    def claim_node(self, named: bool) -> tuple[int, ...]:
        """Claims the column of nodes, after leaving out ids that are empty in every row."""
        keys = {*_NODE_KEYS, *_STATISTIC_KEYS, *_PERHAPS_NODE_KEYS} - {"node"}
        if empty := tuple(i for i in self.free if self.keys[i] in keys and not self._first[i]):
            surveyed = self._survey(self._chunk, empty, ())
            self._take(*(i for i, it in surveyed.items() if not (it.words or it.has_readings)))
        if (index := self.find(_NODE_KEYS + _STATISTIC_KEYS)) is not None:
            return self._take(index)
        index = self.find(_PERHAPS_NODE_KEYS)
        if index is None or len(self.free) == 1 or self._kept & self.spellings(index):
            return ()
        if not is_value(self._first[index]):
            return self._take(index)
        if named:
            return ()
        name = self._header[index]
        raise FileProblem(
            f"the column {shown(name)} may hold nodes or readings. If readings, name the node with --node.",
            fixes=either("--node-column", name) + either("--ignore", name),
        )

    def _take(self, *indices: int) -> tuple[int, ...]:
        self.free = sorted(set(self.free).difference(indices))
        return indices
