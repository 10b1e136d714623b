"""The store holds what nodes read. Calibration is applied on the way out, so an edit reaches the past."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from hushmote.config.calibration import DECIMALS, Calibration, Correction
from hushmote.config.settings import Kind, SiteConfig
from hushmote.series.samples import Samples
from hushmote.store.series import Series
from hushmote.store.store import Store

Subject = tuple[str, str, str]  # node, channel and unit: an offset means nothing in another unit
Calibrations = Mapping[Subject, Calibration]
RAW: Calibrations = {}


def stored(store: Store, node: str | None = None) -> Calibrations:
    """Those that the gateway last took from site.toml, for one node or for all."""
    found = store.calibrations.of(node).items()
    return {subject: tuple(Correction(*row) for row in rows) for subject, rows in found}


def current(store: Store, config: SiteConfig) -> Calibrations:
    """site.toml may have been edited since a gateway last ran."""
    return {**stored(store), **dict(_declared(store, config))}


def keep_calibrations(store: Store, config: SiteConfig) -> None:
    kept = stored(store)
    for subject, calibration in dict(_declared(store, config)).items():
        if calibration != kept.get(subject, kept.get((*subject[:2], ""), ())):
            store.calibrations.set(subject, calibration)


def calibration_of(series: Series, known: Calibrations) -> Calibration:
    if series.kind != Kind.ANALOGUE:
        return ()
    # A device's channel that is declared without a unit is calibrated in whichever one it sends.
    return known.get(
        (series.node, series.channel, series.unit), known.get((series.node, series.channel, ""), ())
    )


def calibrated(samples: Samples, calibration: Calibration) -> Samples:
    from_ms, offset, gain = np.array([Correction(), *calibration]).T
    which = np.searchsorted(from_ms, samples.time_ms, "right") - 1
    value, bound = samples.value * gain[which] + offset[which], samples.bound * gain[which]
    return replace(samples, value=value.round(DECIMALS), bound=bound.round(DECIMALS))


def _declared(store: Store, config: SiteConfig) -> Iterator[tuple[Subject, Calibration]]:
    for node in config.nodes.values():
        for channel in node.channels:
            yield (node.name, channel.name, channel.unit), channel.calibration
    for device in config.devices.values():
        # Its channels go on without being declared, so to remove the line is to remove the calibration.
        yield from dict.fromkeys(stored(store, device.name), ()).items()
        for each in device.channels.values():
            yield (device.name, each.name, each.unit), each.calibration
