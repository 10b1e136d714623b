"""The sites of the benchmark, and what their nodes read."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.gateway.arena import HTTP_PORT, MQTT_PORT, UDP_PORT
from benchmarks.gateway.traffic import PERIOD_MS
from benchmarks.year import HISTORY, LIVE, intel_motes
from hushmote.config.general import SWITCHES
from hushmote.site.folder import Site
from tests.rigs.live_site import Signal

MODELS_OFF = "[models]\n" + "".join(f"{name} = false\n" for name in SWITCHES)
HTTP_ON = f"[http]\nport = {HTTP_PORT}\n"
CALM_PERIODS = 45  # about as many restless samples as a record holds
_USUAL = {"humidity": 45, "light": 900, "temperature": 21, "voltage": 3.3}


def names(count: int) -> list[str]:
    return [f"node {at:03}" for at in range(count)]


def declare(folder: Path, nodes: Sequence[str], more: str = "", period_s: int = PERIOD_MS // 1000) -> Site:
    lines = [f'[mqtt]\nhost = "127.0.0.1"\nport = {MQTT_PORT}']
    lines += [
        f'[links.udp]\nlisten = "127.0.0.1"\nport = {UDP_PORT}',
        more,
        f"[templates.mote]\nperiod_s = {period_s}",
    ]
    lines += [f"channels.{name} = {{ live = {LIVE[name]}, history = {HISTORY[name]} }}" for name in LIVE]
    lines += [f'[nodes."{name}"]\ntemplate = "mote"' for name in nodes]
    site = Site(folder).ensure()
    site.config_file.write_text("\n".join(lines) + "\n")
    return site


def restless(nodes: Sequence[str], start_ms: int, period_ms: int) -> Signal:
    """No sample can be predicted, so each is a frame with four new values.

    Each node is calm for a while first, or all would fill their records of history at the same moment.
    """
    chance = Random(1)
    calm_ms = {node: start_ms + chance.randrange(CALM_PERIODS) * period_ms for node in nodes}

    def signal(node: str, time_ms: int) -> list[float]:
        side = time_ms // period_ms % 2 * 2 - 1 if time_ms >= calm_ms[node] else 0
        return [usual + side * LIVE[name] * chance.uniform(2, 6) for name, usual in _USUAL.items()]

    return signal


def intel_lab(nodes: Sequence[str], start_ms: int) -> Signal:
    """The recording from `start_ms` on. With more nodes than motes, the motes are used again."""
    rows = _rows()
    of_node = {name: rows[at % len(rows)] for at, name in enumerate(nodes)}
    return lambda node, time_ms: of_node[node].get((time_ms - start_ms) // PERIOD_MS, [math.nan] * len(LIVE))


@cache
def _rows() -> list[dict[int, list[float]]]:
    return [
        dict(zip(((life.time_ms - life.start_ms) // PERIOD_MS).tolist(), life.values.tolist(), strict=True))
        for _, life in intel_motes()
    ]
