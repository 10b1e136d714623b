"""Corrects the times of alerts that were stamped by a clock which nothing has yet called right.

A Pi boots in the past after a power cut, which is just when a fridge warms up.
"""

import json

from hushmote.series.clock import utc_at
from hushmote.store.alerts import Alerts, Subject, Timers
from hushmote.store.store import Store

_STORED_AS = "dates"

Moment = tuple[int, int]  # a node's boot, and the time on its own clock


class AlertDates:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._alerts, self._noted = store.table(Alerts), store.table(Timers)

    def note(self, alert: int, **stamps: Moment | None) -> None:
        """Takes fields of the alert: each with the moment that it was worked out from, if it is a node's."""
        for field, moment in stamps.items():
            self._noted.set(Subject(_STORED_AS, name=f"{alert} {field}"), json.dumps(moment))

    def shift(self, by_ms: int) -> None:
        """After the nodes' contacts have been moved by as much."""
        for subject, text in self._noted.of_kind(_STORED_AS).items():
            (number, field), moment = subject.name.split(), json.loads(text)
            if (alert := self._alerts.get(int(number))) and (time_ms := getattr(alert, field)) is not None:
                time_ms = utc_at(self._store, *moment) if moment else time_ms + by_ms
                self._alerts.save(alert, **{field: time_ms})

    def settle(self) -> None:
        """No later jump of the clock moves those that have been stamped so far."""
        for subject in self._noted.of_kind(_STORED_AS):
            self._noted.set(subject, None)
