"""Notes each change of a channel's thresholds or calibration, so that no edit can rewrite an old report."""

from collections.abc import Iterable

from hushmote.config.settings import SiteConfig
from hushmote.series.calibrating import Calibrations, current
from hushmote.store.store import Store
from hushmote.store.terms import Channel, Level, Term, Terms


def declared_term(config: SiteConfig, calibrations: Calibrations, channel: Channel, from_ms: int) -> Term:
    """The thresholds of `config` must have been given their rooms and units."""
    levels = (
        Level(it.name, it.level, it.above, it.hysteresis, it.duration_s)
        for it in config.thresholds.watching(*channel)
    )
    return Term(from_ms, tuple(levels), calibrations.get(channel, calibrations.get((*channel[:2], ""), ())))


def keep_terms(
    store: Store, config: SiteConfig, now_ms: int, channels: Iterable[Channel] | None = None
) -> None:
    """For these channels, or else for all that are declared or stored."""
    if channels is None:
        declared = ((node.name, it.name, it.unit) for node in config.nodes.values() for it in node.channels)
        channels = {*declared, *((it.node, it.channel, it.unit) for it in store.series.all())}
    if not (channels := sorted(channels)):
        return
    table, calibrations = store.table(Terms), current(store, config)
    latest = table.latest()
    for channel in channels:
        last, term = latest.get(channel), declared_term(config, calibrations, channel, now_ms)
        if not last:
            table.add(channel, term)
        elif last[1:] != term[1:]:  # a gateway's clock may start in the past
            table.add(channel, term._replace(from_ms=max(now_ms, last.from_ms + 1)))
