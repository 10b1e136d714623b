"""Sensirion SCD4x on I²C: CO₂, temperature and humidity.

The chip idles between single shots. Powering it down would cost a discarded shot at each sample, and
its self-calibration. An SCD40 has no single shot, so it measures by itself about every 30 s.
"""

from ..core.frame import NO_READING, POWER_UP
from . import SensorFault, within
from .sensirion import celsius, encode_word, word_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"co2": "ppm", "temperature": "°C", "humidity": "%"}
BUS = "i2c"
OPTIONS = {
    "address": {"choices": (0x62,), "default": 0x62},
    "model": {
        "choices": ("scd40", "scd41", "scd43"),
        "help": 'It is "scd40", "scd41" or "scd43": they take different commands',
    },
    "altitude_m": {"range": (0, 3000), "default": 0},
    "self_heating_c": {"range": (0, 20.0), "default": 0},
    "self_calibration": {"default": True},
}
PROBES = {  # stop any series, and ask for the variant
    "SCD40": {
        "commands": [[0x3F, 0x86], [0x20, 0x2F]],
        "wait_ms": 550,
        "read": 3,
        "answer": "0.*",
        "options": {"model": "scd40"},
    },
    "SCD41": {
        "commands": [[0x3F, 0x86], [0x20, 0x2F]],
        "wait_ms": 550,
        "read": 3,
        "answer": "1.*",
        "options": {"model": "scd41"},
    },
    "SCD43": {
        "commands": [[0x3F, 0x86], [0x20, 0x2F]],
        "wait_ms": 550,
        "read": 3,
        "answer": "5.*",
        "options": {"model": "scd43"},
    },
}

_ADDRESS = 0x62
_SINGLE_SHOT, _START_SLOW_SERIES, _STOP_SERIES = b"\x21\x9d", b"\x21\xac", b"\x3f\x86"
_GET_READY, _GET_MEASUREMENT, _GET_ALTITUDE = b"\xe4\xb8", b"\xec\x05", b"\x23\x22"
_SET_ALTITUDE, _SET_OFFSET, _SET_SELF_CALIBRATION = b"\x24\x27", b"\x24\x1d", b"\x24\x16"
_SET_FIRST_CALIBRATION, _SET_LATER_CALIBRATIONS = b"\x24\x45", b"\x24\x4e"

# The node's clock runs loose in sleep, so the first two have a tenth added, and a late shot is polled for.
_POWER_UP_MS, _STOPPING_MS, _COMMAND_MS, _SHOT_MS = 1100, 550, 2, 5000
_SERIES_PATIENCE_S = 45
_POLL_MS, _POLLS = 50, 20

# The chip keeps no time. It calibrates itself after these hours, counted as a shot every 5 minutes.
_FIRST_CALIBRATION_H, _LATER_CALIBRATIONS_H, _ASSUMED_PERIOD_S = 44, 156, 300


class Scd4x:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._bus = board.i2c(options["sda"], options["scl"])
        # Never 0, as it is in a chip that has lost power and with it the settings. That is how we know.
        self._altitude_m = options["altitude_m"] or 1
        # Empty until the chip is set up. Then the second at which it last proved to be so, the time
        # between the two shots before that, and the period that its self-calibration is set for.
        self._kept = board.kept("scd4x%d" % options["sda"])
        self._data = b""

    def start(self) -> int:
        self._data = b""
        try:
            return self._join_series() if self._options["model"] == "scd40" else self._shoot()
        except OSError:
            self._kept.clear()  # whatever answers next may be another chip, in any state
            raise

    def read(self, quantity: str) -> float:
        self._data = self._data or self._fetch()  # the chip gives it only once
        if quantity == "co2":
            return within(word_at(self._data, 0), 1, 40000)  # 0 stands for "not measured"
        if quantity == "temperature":
            return within(celsius(word_at(self._data, 1)), -10, 60)
        return 100 * word_at(self._data, 2) / 65535

    def _shoot(self) -> int:
        fresh = not self._kept or word_at(self._ask(_GET_ALTITUDE, 1), 0) != self._altitude_m
        if fresh:
            self._set_up()
        else:
            self._pace_calibration()
        if self._is_ready():  # a shot that was never read must not pass for this one
            self._ask(_GET_MEASUREMENT, 3)
        self._bus.writeto(_ADDRESS, _SINGLE_SHOT)
        if fresh:
            raise SensorFault(POWER_UP, "the first shot is discarded")
        return _SHOT_MS

    def _pace_calibration(self) -> None:
        """Goes by the shots themselves, since the period can change over the air.

        It takes the shorter of the last two intervals: a gap must not bring a calibration forward.
        """
        now_s = self._board.now_ms() // 1000
        shot_s, earlier_s, set_for_s = self._kept
        interval_s = max(now_s - shot_s, _SHOT_MS // 1000)
        period_s = min(interval_s, earlier_s)
        if earlier_s and abs(period_s - set_for_s) > set_for_s // 5:
            self._set_calibration_for(period_s)
            set_for_s = period_s
        self._kept[:] = [now_s, interval_s, set_for_s]

    def _set_calibration_for(self, period_s: int) -> None:
        commands = (
            (_SET_FIRST_CALIBRATION, _FIRST_CALIBRATION_H),
            (_SET_LATER_CALIBRATIONS, _LATER_CALIBRATIONS_H),
        )
        for command, hours in commands:
            fours = (hours * _ASSUMED_PERIOD_S - 1) // (4 * period_s) + 1  # the chip takes multiples of 4
            self._tell(command + encode_word(4 * fours))

    def _fetch(self) -> bytes:
        for _ in range(_POLLS):
            try:
                if self._is_ready():
                    break
            except OSError:  # it does not answer while it measures
                pass
            self._board.wait(_POLL_MS)
        else:
            if not self._is_ready():
                raise SensorFault(NO_READING, "the measurement did not finish")
        return self._ask(_GET_MEASUREMENT, 3)

    def _is_ready(self) -> bool:
        return bool(word_at(self._ask(_GET_READY, 1), 0) & 0x7FF)

    def _join_series(self) -> int:
        if self._kept:
            now_s = self._board.now_ms() // 1000
            if self._is_ready():
                self._kept[0] = now_s
                return 0
            if now_s - self._kept[0] < _SERIES_PATIENCE_S:
                raise SensorFault(NO_READING, "no new measurement yet")
        self._set_up()
        self._bus.writeto(_ADDRESS, _START_SLOW_SERIES)
        raise SensorFault(POWER_UP, "the first measurement takes 30 s")

    def _set_up(self) -> None:
        """None of this is stored in the chip's EEPROM, which takes only 2,000 writes."""
        self._kept.clear()
        began_ms = self._board.now_ms()
        self._board.wait(max(_POWER_UP_MS - began_ms, 0))
        self._tell(_STOP_SERIES, _STOPPING_MS)  # one may be running since before the node's reset
        self._tell(_SET_OFFSET + encode_word(round(self._options["self_heating_c"] * 65535 / 175)))
        self._tell(_SET_SELF_CALIBRATION + encode_word(int(self._options["self_calibration"])))
        self._tell(_SET_ALTITUDE + encode_word(self._altitude_m))
        if self._options["model"] != "scd40":  # it may have kept another period through the node's reset
            self._set_calibration_for(_ASSUMED_PERIOD_S)
        self._kept[:] = [began_ms // 1000, 0, _ASSUMED_PERIOD_S]

    def _tell(self, command: bytes, duration_ms: int = _COMMAND_MS) -> None:
        self._bus.writeto(_ADDRESS, command)
        self._board.wait(duration_ms)

    def _ask(self, command: bytes, words: int) -> bytes:
        self._tell(command)
        data: bytes = self._bus.readfrom(_ADDRESS, 3 * words)
        return data


def problems(options: "dict[str, Any]") -> "dict[str, Any]":
    return {"powered_by": "powered_by" in options and "an SCD4x must stay powered, or it gives no reading"}


def timing(options: "dict[str, Any]") -> dict[str, int]:
    series = {"measuring_ms": 3 * _COMMAND_MS, "shortest_period_s": 35}
    shots = {"measuring_ms": _SHOT_MS + 4 * _COMMAND_MS, "shortest_period_s": 10}
    return series if options["model"] == "scd40" else shots


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """An SCD41 takes 0.45 mA at a shot every 5 minutes, a third of it idle. An SCD40 never idles."""
    return {"idle_ua": 3200} if options["model"] == "scd40" else {"idle_ua": 150, "sample_uc": 90_000}


create = Scd4x
