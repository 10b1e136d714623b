"""Every battery, by the days that it has left."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aiohttp import web

from hushmote.config.settings import ChannelConfig, Kind
from hushmote.state.battery import reported_low
from hushmote.state.present import Origin
from hushmote.store.alerts import BATTERY, Alerts
from hushmote.web.dashboard.battery import Trend, trend
from hushmote.web.dashboard.rendering import ALL_ROWS, Facts, View, most_rows, page
from hushmote.web.dashboard.values import Value, live_or_last
from hushmote.web.route import Route

_STEP_OF_A_DEVICE = 10  # percent. Twice that is more than a coin cell's level swings with the temperature


class Battery(NamedTuple):
    node: str
    value: Value
    low: float | None
    is_low: bool
    trend: Trend | None

    @property
    def days_left(self) -> float:
        if self.is_low:
            return -1
        return math.inf if not self.trend or self.trend.days_left is None else self.trend.days_left


async def get_batteries(request: web.Request) -> web.Response:
    return await page(request, "batteries", lambda view: {**_facts(view), "most": most_rows(request)})


def _facts(view: View) -> Facts:
    alerts = view.store.table(Alerts).open()
    low = {(each.node, each.channel) for each in alerts if each.kind == BATTERY and each.ended_ms is None}
    batteries = []
    for name, channel in _channels(view):
        value = live_or_last(view, name, channel.name)
        found = trend(view.store, value.series, channel, view.now_ms) if value.series else None
        batteries.append(Battery(name, value, channel.low, (name, channel.name) in low, found))
    return {"batteries": sorted(batteries, key=lambda each: (each.days_left, each.node))}


def _channels(view: View) -> Iterator[tuple[str, ChannelConfig]]:
    for node in view.config.nodes.values():
        yield from ((node.name, channel) for channel in node.channels if channel.low is not None)
    for source in view.state.sources.values():
        for live in source.values.values() if source.origin is Origin.DEVICE else ():
            series = view.current_series(*live.subject)
            kind = Kind(series.kind) if series else Kind.BINARY if type(live.value) is str else Kind.ANALOGUE
            if low := reported_low(live.channel, live.unit, kind):
                level = low.level if low.unit else None  # or else it only says whether it is low
                yield (
                    source.name,
                    ChannelConfig(live.channel, kind, live.unit, _STEP_OF_A_DEVICE, 1, low=level),
                )


ROUTES = [Route("GET", "/batteries", get_batteries, "Batteries", {}, [ALL_ROWS])]
