"""A health check, and metrics for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from hushmote.actions.context import Health
from hushmote.actions.queries import health
from hushmote.building.places import locate
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Severity
from hushmote.state.present import State
from hushmote.store.alerts import Alerts
from hushmote.store.store import Store
from hushmote.web.route import BACKEND, JSON, TEXT, Group, Route, record

# Which field of Health each metric shows, and the name of its label if it has one.
_COUNTERS = {
    "frames": ("frames", "node", "Frames that a node's board has sent, lost ones included"),
    "readings": ("readings", "node", "Readings stored from a node's board"),
    "refused_frames": ("refused", "reason", "Frames that were not believed"),
}
_GAUGES = {
    "up": ("up", "part", "Whether a link, the broker connection or the HTTP server is working"),
    "nodes": ("nodes", "state", "Nodes and adopted devices"),
    "last_heard_timestamp_seconds": ("heard_s", "node", "When a node was last heard"),
    "store_bytes": ("store_bytes", "", "The size of the store"),
    "disk_free_bytes": ("free_bytes", "", "Free space on the site's disk"),
    "clock_synchronised": ("clock_synchronised", "", "Whether something keeps the clock in step"),
}


@dataclass(frozen=True)
class _Collector:
    health: Health
    site: list[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from PROCESS_COLLECTOR.collect()
        for family, metrics in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (key, label, meaning) in metrics.items():
                metric = family(f"hushmote_{name}", meaning, labels=[label] if label else [])
                for which, value in (
                    getattr(self.health, key).items() if label else [("", getattr(self.health, key))]
                ):
                    metric.add_metric([which] if label else [], value)
                yield metric
        yield from self.site


def _site_metrics(config: SiteConfig, state: State, store: Store) -> list[Metric]:
    """A value that is stale or offline is left out, so that a chart has a gap and no flat line."""
    labels = ["node", "channel", "unit", "room"]
    values = GaugeMetricFamily("hushmote_value", "A channel's live value. On is 1", labels=labels)
    bounds = GaugeMetricFamily("hushmote_value_bound", "How far that may be from the reading", labels=labels)
    faults = GaugeMetricFamily("hushmote_value_faulty", "Whether a model calls it faulty", labels=labels)
    levels = GaugeMetricFamily(
        "hushmote_threshold", "A level that is watched", labels=[*labels, "name", "side"]
    )
    rooms = {
        node: room.name for node, room in locate(config, store, state.now_ms).rooms(state.now_ms).items()
    }
    for live in (each for source in state.sources.values() for each in source.values.values()):
        names, is_faulty = (
            [*live.subject, live.unit, rooms.get(live.node, "")],
            live.status.startswith("fault"),
        )
        if live.value is not None and (live.is_current or is_faulty):
            values.add_metric(names, live.value == "on" if isinstance(live.value, str) else live.value)
            faults.add_metric(names, is_faulty)
            if live.bound is not None:
                bounds.add_metric(names, live.bound)
        for each in config.thresholds.watching(*live.subject, live.unit):
            levels.add_metric([*names, each.table_name, "above" if each.above else "below"], each.level)
    alerts = GaugeMetricFamily("hushmote_alerts", "Open alerts", labels=["severity", "state"])
    found = store.table(Alerts).open()
    for severity in Severity:
        own = [each for each in found if each.severity == severity]
        alerts.add_metric([severity, "in_force"], sum(each.ended_ms is None for each in own))
        alerts.add_metric([severity, "unacknowledged"], sum(each.acknowledged_ms is None for each in own))
    return [values, bounds, faults, levels, alerts]


async def get_health(request: web.Request) -> web.Response:
    problems = (await request.app[BACKEND].perform(health)).problems
    return web.json_response({"healthy": not problems, "problems": problems}, status=503 if problems else 200)


async def get_metrics(request: web.Request) -> web.Response:
    backend = request.app[BACKEND]
    found, present = await backend.perform(health), (backend.config(), backend.state())
    body = await backend.read(
        lambda store: generate_latest(_Collector(found, _site_metrics(*present, store)))
    )
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


_HEALTH = record(healthy={"type": "boolean"}, problems={"type": "array", "items": TEXT})
GROUP = Group(
    [
        Route("GET", "/health", get_health, "200, or 503 if a part of the gateway is down", {JSON: _HEALTH}),
        Route("GET", "/metrics", get_metrics, "Metrics for Prometheus", {"text/plain": TEXT}),
    ]
)
