"""Publishes a threshold's own MQTT messages, such as those that switch a fan on and off."""

import json
from collections.abc import Set

from hushmote.config.thresholds import Switch
from hushmote.store.alerts import Subject, Timers
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store

_STORED_AS = Subject("switches")


class Switches:
    """A switch is on while any alert wants it. Those that are on are stored with their `end` message, so
    that it is sent even if the threshold has left site.toml meanwhile.
    """

    def __init__(self, store: Store) -> None:
        self._events, self._timers = store.events, store.table(Timers)
        self._on = {Switch(*each) for each in json.loads(self._timers.get(_STORED_AS) or "[]")}

    def set(self, wanted: Set[Switch], now_ms: int, unknown: Set[Switch] = frozenset()) -> None:
        """Those that are `unknown` may stand either way, and so get a message whichever is wanted."""
        if wanted == self._on and not unknown:
            return
        unwanted = (self._on | unknown) - wanted
        # Where several share a topic, the last message must be that of one that is on.
        ordered, topics = sorted(wanted, key=str), {each.topic for each in unwanted | unknown}
        messages = [(each, each.end) for each in sorted(unwanted, key=str)]
        messages += [(it, it.begin) for it in ordered if it not in self._on or it.topic in topics]
        for switch, payload in messages:
            if payload is not None:
                details = {"topic": switch.topic, "payload": payload, "retain": switch.retain}
                self._events.add(
                    Event(EventKind.SWITCH, now_ms, f"{switch.topic}: {payload}", details=details)
                )
        self._on = set(wanted)
        self._timers.set(_STORED_AS, json.dumps(ordered) if wanted else None)
