"""Says whether a node's ULP coprocessor can sample in its CPU's place, and if not, why."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from hushmote.config.driver_options import POWER_PIN

# The pins that it can both drive and read. They are also those that can wake the chip beside it.
ULP_PINS: dict[str, Collection[int]] = {
    "esp32": (0, 2, 4, 12, 13, 14, 15, 25, 26, 27, 32, 33),
    "esp32s3": range(22),
}
USUAL_PERIODS_S = range(5, 1201)  # that it serves, unless a measurement takes over a second
_SWITCHES = ("contact", "pir")


class Sensor(NamedTuple):
    options: Mapping[str, Any]  # as the node gets them
    is_described: bool  # its driver has `sampling(options)`


def obstacle(chip: str, sensors: Mapping[str, Sensor], in_cluster: bool = False) -> str | None:
    """A battery is read whenever the CPU is awake, and one switch can wake it."""
    if chip not in ULP_PINS:
        return "only the ESP32 and the ESP32-S3 have a coprocessor that MicroPython can load"
    if in_cluster:
        return "a node in a cluster keeps to its head's schedule"
    buses, switches = set(), []
    for name, (options, is_described) in sensors.items():
        if is_described and POWER_PIN not in options:
            buses.add((options.get("sda"), options.get("scl")))
        elif options["kind"] in _SWITCHES:
            switches.append(options["pin"])
        elif options["kind"] != "adc":
            return f"the ULP cannot {'power' if POWER_PIN in options else 'read'} sensor `{name}`"
        elif "battery" not in (name, options.get("quantity")):
            return f'the ULP cannot read sensor `{name}`. For a battery, set quantity = "battery"'
    if len(buses) != 1:
        return "the sensors are not on one I²C bus" if buses else "it has no sensor for the ULP to read"
    if not set(buses.pop()) <= set(ULP_PINS[chip]):
        return f"the ULP of an {chip} drives only GPIO {_listed(ULP_PINS[chip])}. Move `sda` and `scl` there"
    if len(switches) > 1 or not set(switches) <= set(ULP_PINS[chip]):
        return f"beside the ULP, only one switch can wake an {chip}, on GPIO {_listed(ULP_PINS[chip])}"
    return None


def who_samples(why_not: str | None) -> str:
    if why_not:
        return f"The CPU wakes for each sample: {why_not}."
    return "The ULP coprocessor samples while the CPU sleeps."


def _listed(pins: Collection[int]) -> str:
    return f"{min(pins)} to {max(pins)}" if isinstance(pins, range) else ", ".join(map(str, pins))
