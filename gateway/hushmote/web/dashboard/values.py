"""What a page shows as a channel's value: the live one, or else the last that is stored, with its age."""

from typing import NamedTuple

from hushmote.series.text import Shown, shown
from hushmote.state.present import LiveValue, Origin
from hushmote.store.series import Series
from hushmote.web.dashboard.rendering import View


class Value(NamedTuple):
    channel: str
    unit: str
    series: Series | None = None  # None until some history has been stored
    value: Shown = None
    status: str = ""  # a live value's. Empty for a series that has none
    bound: float | None = None
    time_ms: int | None = None  # None while it is current


def values_of(view: View, name: str) -> list[Value]:
    """One for each channel, from the series that it last used."""
    channels = {*view.state.source(name).values, *(each.channel for each in view.store.series.of_node(name))}
    return [live_or_last(view, name, channel) for channel in sorted(channels)]


def live_or_last(view: View, name: str, channel: str) -> Value:
    series, live = view.current_series(name, channel), view.state.value(name, channel)
    if live and not (series and series.unit == live.unit):
        return _from_live(view, live, None)
    return value_of(view, series) if series else Value(channel, "")


def value_of(view: View, series: Series) -> Value:
    live = view.live(series)
    if live and live.value is not None:
        return _from_live(view, live, series)
    value = Value(series.channel, series.unit, series, status=live.status if live else "")
    if last := view.last_readings.of(series, view.store, view.reader):
        return value._replace(value=shown(last.value, series.kind), time_ms=last.time_ms)
    return value


def _from_live(view: View, live: LiveValue, series: Series | None) -> Value:
    source = view.state.source(live.node)
    # A node's value is a prediction for this moment, so it is as old as the node's last frame.
    known_ms = source.heard_ms if source.origin is Origin.NODE else live.time_ms
    time_ms = None if live.is_current or live.value is None else known_ms
    return Value(live.channel, live.unit, series, live.value, live.status, live.bound, time_ms)
