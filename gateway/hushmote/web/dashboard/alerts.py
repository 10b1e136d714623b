"""Open and past alerts, snoozes, and the thresholds that raise them."""

from functools import partial
from itertools import groupby

from aiohttp import web

from hushmote.alerts.notifier import notifiers_of
from hushmote.config.scope import described
from hushmote.config.thresholds import Threshold
from hushmote.store.alerts import Alerts
from hushmote.times import duration
from hushmote.web.dashboard.concerns import Concern, rank
from hushmote.web.dashboard.forms import whole
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Parameter, Route

_MOST_OPEN, _PAST_ON_A_PAGE = 100, 30


async def get_alerts(request: web.Request) -> web.Response:
    before = whole(request.query["before"]) if "before" in request.query else 1 << 62
    return await page(request, "alerts", partial(_facts, before))


def _facts(before: int, view: View) -> Facts:
    table = view.store.table(Alerts)
    alerts, past = table.open(), table.closed(before, _PAST_ON_A_PAGE + 1)
    tables = ((name, list(ends)) for name, ends in groupby(view.config.thresholds, lambda it: it.table_name))
    return {
        "open": sorted(map(Concern.of, alerts), key=rank)[:_MOST_OPEN],
        "is_told": bool(notifiers_of(view.config)),
        "open_count": len(alerts),
        "waiting": [each.id for each in alerts if each.acknowledged_ms is None],
        "thresholds": [(name, _in_words(ends), ends[0].severity) for name, ends in tables],
        "past": list(map(Concern.of, past[:_PAST_ON_A_PAGE])),
        "older": past[_PAST_ON_A_PAGE - 1].id if past[_PAST_ON_A_PAGE:] else None,
    }


def _in_words(ends: list[Threshold]) -> str:
    """Such as "temperature of fridge is below 2 or above 8 °C for 10 min"."""
    first = ends[0]
    whose = first.node or f"any node {described(first.scope)}".strip()
    levels = " or ".join(f"{'above' if each.above else 'below'} {each.level:,.15g}" for each in ends)
    lasting = f"for {duration(first.duration_s)}" if first.duration_s else ""
    return " ".join(
        filter(None, [f"{first.channel} of {whose} is {levels}", first.unit or first.assumed_unit, lasting])
    )


ROUTES = [Route("GET", "/alerts", get_alerts, "Alerts", {}, [Parameter("before", "An alert's number.")])]
