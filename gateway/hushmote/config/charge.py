"""The battery model: what each part of a node draws, and the mean current and life that follow.

`sleep = "auto"`, `flash`, `replay`, `simulate` and the dashboard all use these figures. None was
measured on a Hushmote node: docs/guide/battery.md gives the source of each.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from hushmote.config.driver_file import DriverFile
from hushmote.config.driver_options import POWER_PIN
from hushmote.config.table import Table


class ChipCharge(NamedTuple):
    deep_ua: float
    light_ua: float  # under stock MicroPython, which leaves the CPU powered
    cpu_ma: float


class RadioCharge(NamedTuple):
    join_mc: float  # once for each wake that sends
    frame_mc: float
    unanswered_mc: float  # more, for a frame that gets no receipt
    search_mc: float  # more, for finding the network or a bridge afresh


class SensorCharge(NamedTuple):
    idle_ua: float = 0
    sample_uc: float = 0


CHIPS = {
    "esp32": ChipCharge(10, 800, 50),
    "esp32c3": ChipCharge(5, 230, 20),
    "esp32c6": ChipCharge(7, 330, 30),
    "esp32s3": ChipCharge(8, 1100, 50),
}
RADIOS = {
    "espnow": RadioCharge(join_mc=0, frame_mc=4.4, unanswered_mc=11, search_mc=33),
    "wifi": RadioCharge(join_mc=100, frame_mc=0, unanswered_mc=100, search_mc=104),
}

# These are assumed.
WAKE_MC = 45.0  # a whole wake from deep sleep: booting, importing, resuming and saving
BOARD_UA = 5.0  # the regulator and whatever else the board adds. Many draw 20 to 40
LIGHT_WAKE_MS = 12  # of CPU, for a sample between two light sleeps
ULP_UA = 1.5  # a run each second, and the bus traffic

CAPACITY_MAH = 2500
SELF_DISCHARGE = {"lithium primary cells": 0.01, "a Li-ion cell": 0.24}  # of the capacity, in a year

USUAL_FRAMES_A_DAY = 42  # of a room's temperature and humidity, under the default bounds
YEAR_DAYS = 365.25

_DAY_S = 86_400


class Sleep(StrEnum):
    """What a node does between two samples."""

    SAMPLER = "sampler"
    DEEP = "deep"
    LIGHT = "light"
    NONE = "none"


@dataclass(frozen=True)
class Hardware:
    chip: str
    radio: str = "espnow"
    sensors: SensorCharge = SensorCharge()  # all together  # noqa: RUF009 - it is immutable
    wake_mc: float = WAKE_MC
    board_ua: float = BOARD_UA
    ulp_ua: float = ULP_UA

    @property
    def deep_from_ms(self) -> int:
        """The shortest sleep for which a boot costs less than sleeping lightly."""
        chip = CHIPS[self.chip]
        return round(self.wake_mc * 1e6 / (chip.light_ua - chip.deep_ua))

    def cheaper_sleep(self, period_s: int) -> Sleep:
        """For a CPU that wakes for each sample."""
        return Sleep.DEEP if period_s * 1000 > self.deep_from_ms else Sleep.LIGHT


def read_hardware(chip: str, board: Table) -> Hardware:
    """Takes the owner's own measurements from a node's `board` table."""
    wake_mc, board_ua = board.number("wake_mc", 0.5, WAKE_MC), board.number("board_ua", 0, BOARD_UA)
    return Hardware(chip, wake_mc=wake_mc, board_ua=board_ua)


@dataclass
class Activity:
    """What a node did over some time."""

    seconds: float = 0
    light_s: float = 0  # of those, in light sleep
    idle_s: float = 0  # awake, and waiting
    sampler_s: float = 0  # with the ULP running
    samples: float = 0
    boots: float = 0
    light_wakes: float = 0
    joins: float = 0
    frames: float = 0
    unanswered: float = 0
    searches: float = 0

    def __add__(self, other: "Activity") -> "Activity":
        return Activity(**{name: value + getattr(other, name) for name, value in vars(self).items()})


def expected_day(sleep: Sleep, period_s: int, frames: float, buffer_samples: int = 120) -> Activity:
    """The day of a node that sends this many frames, all of which are answered."""
    day = Activity(_DAY_S, samples=_DAY_S / period_s, joins=frames, frames=frames)
    if sleep is Sleep.SAMPLER:  # it wakes when its buffer is full, and at least once an hour
        day.sampler_s, day.boots = _DAY_S, max(frames, day.samples / buffer_samples, 24)
    elif sleep is Sleep.DEEP:
        day.boots = day.samples
    elif sleep is Sleep.LIGHT:
        day.light_s, day.light_wakes = _DAY_S, day.samples
    else:
        day.idle_s = _DAY_S
    return day


def currents_ua(hardware: Hardware, did: Activity) -> dict[str, float]:
    """The mean current, by what draws it."""
    return {part: charge_uc / did.seconds for part, charge_uc in charges_uc(hardware, did).items()}


def charges_uc(hardware: Hardware, did: Activity) -> dict[str, float]:
    chip, radio, sensors = CHIPS[hardware.chip], RADIOS[hardware.radio], hardware.sensors
    sleep_uc = (chip.deep_ua + hardware.board_ua) * did.seconds + hardware.ulp_ua * did.sampler_s
    cpu_ms = LIGHT_WAKE_MS * did.light_wakes + 1000 * did.idle_s
    sending_mc = radio.join_mc * did.joins + radio.frame_mc * did.frames
    return {
        "sleep": sleep_uc + (chip.light_ua - chip.deep_ua) * did.light_s,
        "wakes": 1000 * hardware.wake_mc * did.boots + chip.cpu_ma * cpu_ms,
        "radio": 1000 * (sending_mc + radio.unanswered_mc * did.unanswered + radio.search_mc * did.searches),
        "sensors": sensors.idle_ua * did.seconds + sensors.sample_uc * did.samples,
    }


def life_days(current_ua: float, self_discharge: float = 0, capacity_mah: float = CAPACITY_MAH) -> float:
    return 1 / (current_ua * 24 / 1000 / capacity_mah + self_discharge / YEAR_DAYS)


def life_in_words(days: float) -> str:
    return f"{days / YEAR_DAYS:.1f} years" if days >= YEAR_DAYS else f"{days:.0f} days"


def describe(currents: Mapping[str, float]) -> str:
    """Two sentences: the mean current with its parts, largest first, and the life."""
    total_ua = sum(currents.values())
    parts = ", ".join(f"{part} {ua:,.1f}" for part, ua in sorted(currents.items(), key=lambda it: -it[1]))
    lives = " or ".join(
        f"{life_in_words(life_days(total_ua, share))} with {cells}" for cells, share in SELF_DISCHARGE.items()
    )
    return (
        f"Modelled mean current: {total_ua:,.1f} µA ({parts}).\n"
        f"That is {life_in_words(life_days(total_ua))} from {CAPACITY_MAH:,} mAh. "
        f"Self-discharge makes it {lives}."
    )


def sensor_charge(driver: DriverFile, options: Mapping[str, Any]) -> SensorCharge | None:
    """What the driver's `charge(options)` declares, or None if it has none."""
    if "charge" not in driver:
        return None
    declared = driver.call("charge", options)
    numbers = all(type(value) in (int, float) and 0 <= value < 1e12 for value in declared.values())
    if not (numbers and set(declared) <= set(SensorCharge._fields)):
        raise ValueError(
            f'{driver.path}: `charge` must return numbers, like {{"idle_ua": 1, "sample_uc": 20}}'
        )
    charge = SensorCharge(**declared)
    if POWER_PIN not in options:
        return charge
    on_ms = options["warm_up_ms"] + driver.call("timing", options).get("measuring_ms", 0)
    return SensorCharge(0, charge.sample_uc + charge.idle_ua * on_ms / 1000)


def together(charges: Iterable[SensorCharge | None]) -> SensorCharge:
    return SensorCharge(*map(sum, zip(*filter(None, charges), strict=True)))
