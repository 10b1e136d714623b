"""A health check, and metrics for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from hushmote.actions.context import Health
from hushmote.actions.queries import health
from hushmote.web.answers import JSON
from hushmote.web.route import BACKEND, TEXT, Group, Route, record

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


async def get_health(request: web.Request) -> web.Response:
    problems = (await request.app[BACKEND].perform(health)).problems
    return web.json_response({"healthy": not problems, "problems": problems}, status=503 if problems else 200)


async def get_metrics(request: web.Request) -> web.Response:
    backend = request.app[BACKEND]
    collector = _Collector(await backend.perform(health))
    body = await backend.read(lambda _: generate_latest(collector))
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


_HEALTH = record(healthy={"type": "boolean"}, problems={"type": "array", "items": TEXT})
GROUP = Group(
    [
        Route("GET", "/health", get_health, "200, or 503 if a part of the gateway is down", {JSON: _HEALTH}),
        Route("GET", "/metrics", get_metrics, "Metrics for Prometheus", {"text/plain": TEXT}),
    ]
)
