"""Decides what each column of a table is."""

import re
from collections import Counter
from dataclasses import dataclass

from hushmote.ingest.files import names, spelling
from hushmote.ingest.files.numbers import is_value
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings, shown, typed
from hushmote.ingest.files.table import Chunk

_NODE_KEYS = ("node", "nodeid", "moteid", "mote", "entityid", "deviceid", "sensorid", "stationid")
_STATISTIC_KEYS = ("statisticid", "metadataid")  # Home Assistant's long-term statistics
_PERHAPS_NODE_KEYS = (
    *("device", "sensor", "logger", "station", "nodename", "devicename", "sensorname"),
    *("deveui", "mac", "host", "room", "location", "name", "id"),
)
_CHANNEL_KEYS = ("channel", "field", "metric", "variable", "quantity", "parameter", "measurement")
_VALUE_KEYS = ("value", "reading")
_ZONE_KEYS = ("tz", "timezone", "zone", "offset", "utcoffset", "tzoffset")
_TIME_PARTS = re.compile("[ap]m", re.IGNORECASE), re.compile(r"[-+]\d\d?(:?\d\d)?")
_UNIT_KEYS = ("unit", "units", "unitofmeasurement")
# Exports, each known by some of its columns, with those of its columns that hold no readings.
_INTEL, _FLUX = {"epoch", "moteid"}, {"result", "table", "time"}
_BOOKKEEPING: tuple[tuple[set[str], set[str]], ...] = (
    (set(), {"note", "notes", "comment", "comments", "remark", "remarks"}),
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


def find_layout(chunk: Chunk, options: ReadOptions) -> Layout:
    columns = _Columns(chunk)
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
        node = columns.claim_node(kept, named=options.node is not None)

    if channel is not None and columns.free:
        name = chunk.header[columns.free[0]]
        cause = f"may tell series apart. Use --node-column {typed(name)} or --ignore {typed(name)}."
        raise FileProblem(f"the column {shown(name)} {cause}")
    if value is None and kept:
        columns.free = [i for i in columns.free if kept & columns.spellings(i)]
    values = _value_columns(chunk.header, columns.free if value is None else [value])
    if not values:
        problem = NoReadings if kept or options.ignore else FileProblem
        raise problem(f"no column of values is left to read. {columns.listing}")
    if unit is not None and len(values) > 1 and keys.isdisjoint(_STATISTIC_KEYS):
        name = typed(chunk.header[unit])
        raise FileProblem(f"one unit column cannot serve {len(values)} channels. Use --ignore {name}.")
    result = columns.keys.index("result") if keys >= _FLUX else None
    return Layout(
        time, node, channel, unit, values, unnamed, keys >= _INTEL, None if result in node else result
    )


def _value_columns(header: tuple[str, ...], indices: list[int]) -> tuple[ValueColumn, ...]:
    found = [ValueColumn(index, *names.channel_and_unit(header[index])) for index in indices]
    uses = Counter(column.channel for column in found)
    # "Temp (°C)" and "Temp (°F)" are two channels, so they keep their whole headers.
    found = [
        ValueColumn(c.index, header[c.index], c.unit) if uses[c.channel] > 1 and c.unit else c for c in found
    ]
    for channel, count in Counter(column.channel for column in found).items():
        names.check(channel)
        if count > 1:
            raise FileProblem(
                f"{count} columns are named {shown(channel)}. Rename one, or use --ignore {typed(channel)}."
            )
    return tuple(found)


class _Columns:
    """Hands each column of a table to one role."""

    def __init__(self, chunk: Chunk) -> None:
        self._header, self._marked = chunk.header, chunk.tags
        self._first = [next(filter(None, map(str.strip, cells)), "") for cells in chunk.columns]
        self.keys = [names.key(name) for name in chunk.header]
        self.free = list(range(len(chunk.header)))
        self.listing = f"The columns are {', '.join(map(shown, chunk.header[:30]))}."

    def spellings(self, index: int) -> set[str]:
        """What a user may call a column."""
        return {self._header[index].casefold(), names.channel_and_unit(self._header[index])[0].casefold()}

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
        kinds = {i: spelling.kind(self._first[i]) for i in self.free}
        named = [i for key in (*names.TIME_KEYS, "startts") for i in self.free if self.keys[i] == key]
        if whole := [i for i in named if kinds[i] in ("moment", "epoch")]:
            return self._take(whole[0])
        dates = [i for i in self.free if kinds[i] == "date" or self.keys[i] == "date"]
        clocks = [
            i for i in self.free if spelling.is_clock(self._first[i]) or self.keys[i] in ("time", "hour")
        ]
        if pairs := [(date, clock) for date in dates for clock in clocks if date != clock]:
            return self._take(*pairs[0])
        likely = named[:1] or [i for i in self.free if kinds[i] in ("moment", "date")]
        likely = likely or [i for i in self.free[:1] if kinds[i]]
        if len(likely) != 1:
            raise FileProblem(f"name the column of times with --time-column. {self.listing}")
        return self._take(likely[0])

    def claim_rest_of(self, time: tuple[int, ...]) -> tuple[int, ...]:
        """AM or PM, and the offset from UTC, may each have a column."""
        text, found = " ".join(self._first[i] for i in time), []
        for pattern in _TIME_PARTS:
            for i in (i for i in self.free if pattern.fullmatch(self._first[i])):
                if spelling.kind(f"{text} {self._first[i]}") == "moment" and (
                    self.keys[i] in _ZONE_KEYS or self._first[i].isalpha()
                ):
                    text = f"{text} {self._first[i]}"
                    found.append(i)
        return self._take(*found)

    def claim_unnamed(self) -> tuple[int, ...]:
        """Leaves out a first column without a name, which is where row numbers go."""
        return tuple(filter(None, self._take(*(i for i in self.free if not self._header[i]))))

    def claim_tags(self, long: bool) -> tuple[int, ...]:
        """InfluxDB knows a series by its measurement and all its tags."""
        named = {*self._marked, *(i for i in self.free if self.keys[i] in ("name", "tags", *_NODE_KEYS))}
        tags = [i for i in self.free if long or i in named or not is_value(self._first[i])]
        tags.sort(key=lambda i: (self.keys[i] not in ("measurement", "name"), self._header[i]))
        return self._take(*tags)

    def claim_node(self, kept: set[str], named: bool) -> tuple[int, ...]:
        if (index := self.find(_NODE_KEYS + _STATISTIC_KEYS)) is not None:
            return self._take(index)
        index = self.find(_PERHAPS_NODE_KEYS)
        if index is None or len(self.free) == 1 or kept & self.spellings(index):
            return ()
        if not is_value(self._first[index]):
            return self._take(index)
        if named:
            return ()
        name = typed(self._header[index])
        raise FileProblem(
            f"the column {shown(self._header[index])} may hold nodes or readings. Use --node-column {name},"
            f" --ignore {name}, or --node NAME if the file has one node."
        )

    def _take(self, *indices: int) -> tuple[int, ...]:
        self.free = sorted(set(self.free).difference(indices))
        return indices
