"""Plans a node's sampler: which channels the ULP reads, and its program, as wiring.json carries them."""

import base64
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hushmote.config.sampler import Sensor, obstacle
from hushmote_node.sampler import layout
from hushmote_tools.flashing.sensors import SensorPlan
from hushmote_tools.flashing.ulp.assembler import assemble, parse
from hushmote_tools.flashing.ulp.program import Device, entry_address, program_source, wait_ticks
from hushmote_tools.flashing.ulp.registers import ULP_CHIPS

_FEWEST_SAMPLES = 10  # that the buffer must hold


@dataclass(frozen=True)
class SamplerPlan:
    options: dict[str, Any]  # for wiring.json
    free_words: int  # for windows and samples

    @property
    def channels(self) -> list[int]:
        return list(self.options["channels"])

    @property
    def periods_s(self) -> range:
        """At any other, the node samples from its CPU."""
        return range(self.options["shortest_period_s"], layout.LONGEST_PERIOD_S + 1)

    @property
    def buffer_samples(self) -> int:
        return self.free_words // len(self.channels) - layout.ROW_WORDS


def why_not_sampled(sampler: SamplerPlan | str, period_s: int) -> str | None:
    """A period can change over the air, so a node carries its sampler whatever its period is now."""
    if isinstance(sampler, str):
        return sampler
    periods_s = sampler.periods_s
    return None if period_s in periods_s else f"the ULP serves periods of {periods_s[0]} to {periods_s[-1]} s"


def plan_sampler(
    chip: str, sensors: Mapping[str, SensorPlan], sources: Sequence[tuple[str, str]], in_cluster: bool = False
) -> SamplerPlan | str:
    """The plan, or else why there can be none. `sources` has a sensor and a quantity for each channel."""
    facts = {name: Sensor(plan.options, bool(plan.sampling)) for name, plan in sensors.items()}
    if why := obstacle(chip, facts, in_cluster):
        return why
    devices, channels = [], []
    for name, plan in sensors.items():
        if sampling := plan.sampling:
            in_turn = dict.fromkeys(sampling.words)
            own = [at for word in in_turn for at, source in enumerate(sources) if source == (name, word)]
            devices.append(
                Device(plan.options["address"], sampling, tuple(sources[index][1] for index in own))
            )
            channels += own
            sda, scl = plan.options["sda"], plan.options["scl"]

    entry, source = entry_address(devices), program_source(chip, sda, scl, devices)
    free_words = layout.MEMORY_WORDS - entry - len(parse(source, entry)[1])
    if free_words < (_FEWEST_SAMPLES + layout.ROW_WORDS) * len(channels):
        return "the ULP's memory is too small for so many sensors"
    words, timer = assemble(source, chip, entry), ULP_CHIPS[chip].timer_enable
    options = {
        "program": base64.b64encode(struct.pack(f"<{len(words)}I", *words)).decode(),
        "channels": channels,
        "timer": [ULP_CHIPS[chip].rtc_cntl + timer.address, timer.number],
        "wait_ms": max(device.sampling.wait_ms for device in devices),
        "wait_ticks": wait_ticks(devices),
        "shortest_period_s": wait_ticks(devices) + layout.WAKING_S,
    }
    return SamplerPlan(options, free_words)
