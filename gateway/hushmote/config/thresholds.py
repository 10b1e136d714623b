"""The [thresholds] table of site.toml."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from hushmote.config import scope as scopes
from hushmote.config.mqtt import MAX_TOPIC_LENGTH
from hushmote.config.scope import Scope, read_scope
from hushmote.config.table import Table
from hushmote.names import level
from hushmote.quantities import quantity_of
from hushmote.units import SAME, conversion, symbol, tidy

if TYPE_CHECKING:  # every command reads site.toml, and many have no other use for numpy
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

MAX_DURATION_S = 7 * 86_400
_LONGEST_PAYLOAD = 4096
_PLACEHOLDER = re.compile(r"\{(node|room)\}")


class Severity(StrEnum):
    """In rising order."""

    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


class Switch(NamedTuple):
    """The MQTT messages that a threshold publishes when its alert begins and ends."""

    topic: str
    begin: str
    end: str | None
    retain: bool

    def of(self, node: str, room: str) -> Switch | None:
        """With `{node}` and `{room}` filled in. None if it needs a room, and there is none."""
        names = {"node": node, "room": room}
        if not all(names[key] for key in _PLACEHOLDER.findall(self.topic)):
            return None
        return self._replace(topic=_PLACEHOLDER.sub(lambda found: level(names[found[1]]), self.topic))


@dataclass(frozen=True)
class Threshold:
    """One level. A table that gives a range makes two, named "NAME low" and "NAME high"."""

    name: str
    node: str  # empty for every node in its scope that has the channel
    channel: str
    level: float
    above: bool
    hysteresis: float = 0  # how far back a value must come before the crossing is over
    duration_s: int = 0  # how long it must stay past the level to count
    unit: str = ""
    assumed_unit: str = ""  # where it states none: that of the channels that it first watched
    range_name: str = ""  # if it is one end of a range
    scope: Scope = field(default=Scope(), repr=False)
    severity: Severity = field(default=Severity.WARNING, repr=False)
    switch: Switch | None = field(default=None, repr=False)

    @property
    def table_name(self) -> str:
        return self.range_name or self.name

    def in_unit(self, unit: str) -> Threshold | None:
        """For a channel in this unit, or None if that measures something else."""
        own, quantity = self.unit or self.assumed_unit, quantity_of(self.channel, unit)
        way = conversion(own, unit) or (quantity and quantity.conversion(own, unit)) if own and unit else SAME
        if not way:
            return None
        level, hysteresis = way.value(self.level), way.difference(self.hysteresis)
        level, hysteresis = (level, hysteresis) if way is SAME else (tidy(level), tidy(hysteresis))
        return replace(self, level=level, hysteresis=hysteresis, unit=unit or own, assumed_unit="")

    def excess(self, value: ArrayLike) -> NDArray[np.float64]:
        """How far past the level: positive beyond it, whichever way that is."""
        import numpy as np

        return (np.asarray(value, np.float64) - self.level) * (1 if self.above else -1)

    def is_back(self, value: ArrayLike) -> NDArray[np.bool_]:
        # A reading exactly at the edge is back, though 0.3 - 0.1 is not 0.2 in binary.
        return self.excess(value) <= -self.hysteresis * (1 - 1e-9)


class Thresholds(tuple[Threshold, ...]):
    """In the order of site.toml. Each of thousands of nodes may have its own."""

    def naming(self, node: str, channel: str) -> list[Threshold]:
        """By name, so that moving lines in site.toml changes no node's settings."""
        places = self._places.get(("", channel), []) + self._places.get((node, channel), [])
        found = (self[at] for at in places if self[at].scope.covers(node))
        return sorted(found, key=lambda each: each.name) if places else []

    def watching(self, node: str, channel: str, unit: str) -> list[Threshold]:
        """The same, in the channel's unit."""
        return [found for each in self.naming(node, channel) if (found := each.in_unit(unit))]

    @cached_property
    def _places(self) -> dict[tuple[str, str], list[int]]:
        places: dict[tuple[str, str], list[int]] = {}
        for at, each in enumerate(self):
            candidates = each.scope.candidates()
            for node in [each.node] if candidates is None else candidates:
                places.setdefault((node, each.channel), []).append(at)
        return places


def read(root: Table) -> Thresholds:
    declared = root.table("thresholds")
    return Thresholds(
        threshold
        for name in declared.names()
        for threshold in declared.attempt(partial(_thresholds, name, declared, root), list[Threshold]())
    )


def _thresholds(name: str, declared: Table, root: Table) -> list[Threshold]:
    table = declared.table(name)
    table.check_name(name)
    table.allow(
        *("node", *scopes.KEYS, "channel", "above", "below", "hysteresis", "duration_s", "unit"),
        *("severity", "publish"),
    )
    levels = {key: table.number(key) for key in ("below", "above") if key in table}
    if not levels:
        table.fail(None, "give `above`, `below`, or both for a range")
    if isinstance(table.merged().get("node"), list):
        table.fail("node", "names just one. For a list or a pattern, use `nodes`")
    if "node" in table and any(key in table for key in scopes.KEYS):
        table.fail("node", "names just one, so it cannot go with `nodes`, `template` or `room`")
    common = Threshold(
        name,
        table.text("node", ""),
        table.text("channel"),
        level=0,
        above=False,
        hysteresis=table.number("hysteresis", 0, 0.0),
        duration_s=table.whole("duration_s", 0, MAX_DURATION_S, 0),
        unit=symbol(table.text("unit", "")),
        scope=read_scope(table, root),
        severity=Severity(table.choice("severity", list(Severity), Severity.WARNING)),
        switch=_switch(table, root) if "publish" in table else None,
    )
    ends = [replace(common, level=value, above=key == "above") for key, value in levels.items()]
    return _range(*ends, table=table, declared=declared) if ends[1:] else ends


def _range(low: Threshold, high: Threshold, *, table: Table, declared: Table) -> list[Threshold]:
    if low.level >= high.level:
        example = f"below = {high.level:g} and above = {low.level:g}"
        advice = f". To keep it between the two, write {example}" if low.level > high.level else ""
        table.fail("below", f"must be less than `above`, or every value would raise an alert{advice}")
    if low.hysteresis >= high.level - low.level:
        table.fail("hysteresis", "must be less than the width of the range, or no value in it is back")
    ends = [
        replace(it, name=f"{it.name} {end}", range_name=it.name) for it, end in ((low, "low"), (high, "high"))
    ]
    for end in ends:
        if end.name in declared:
            table.fail(None, f'one end of this range is called "{end.name}", as is another threshold')
    return ends


def _switch(threshold: Table, root: Table) -> Switch:
    table = threshold.table("publish")
    table.allow("topic", "begin", "end", "retain")
    if "mqtt" not in root:
        threshold.fail("publish", "needs a broker. Add an [mqtt] table")
    topic = table.text("topic")
    is_plain = topic.isprintable() and not set(_PLACEHOLDER.sub("", topic)) & set("+#{}")
    if not (is_plain and 0 < len(topic) <= MAX_TOPIC_LENGTH and topic[0] != "$"):
        table.fail("topic", "must be a topic without + or #. Only {node} and {room} are filled in")
    if topic.startswith(prefix := root.table("mqtt").text("prefix", "hushmote") + "/"):
        table.fail("topic", f"topics under {prefix} are the gateway's own")
    end = _payload(table, "end") if "end" in table else None
    return Switch(topic, _payload(table, "begin"), end, table.flag("retain", False))


def _payload(table: Table, key: str) -> str:
    """Text goes as it is, and anything else as JSON."""
    value = table.merged()[key] if key in table else table.text(key)
    payload = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(payload) > _LONGEST_PAYLOAD:
        table.fail(key, f"is longer than the limit of {_LONGEST_PAYLOAD} characters")
    return payload
