"""A board as the firmware sees it, with a clock that drifts and a meter on its battery.

A board runs ahead of the timeline for as long as it keeps to itself. Its radio makes it wait.
"""

from collections.abc import Callable
from random import Random
from typing import Any

from hushmote.times import HOUR_MS
from hushmote_tools.simulator.network.profiles import SLEEPING, STATES, WAKING, Profile


class VirtualBoard:
    def __init__(
        self, profile: Profile, chance: Random, boot_ms: float, metered_ms: tuple[float, float]
    ) -> None:
        self.profile = profile
        self.true_ms = boot_ms
        self.radio_on = False
        self.charge_mc = [0.0] * len(STATES)
        self.wake_mc = profile.deep_wake_mc
        self._chance = chance
        self._from_ms, self._to_ms = metered_ms
        self._node_ms = 0.0
        self._rate = 1 + chance.uniform(-1, 1) * profile.drift
        self._wander_ms = boot_ms + chance.random() * HOUR_MS
        self._kept: dict[str, list[int]] = {}
        self._nap_ma = (profile.light_sleep_ua - profile.sleep_ua) / 1000
        self.charge_mc[SLEEPING] = (
            (profile.sleep_ua + profile.around_ua) * (self._to_ms - self._from_ms) / 1e6
        )

    def now_ms(self) -> int:
        return int(self._node_ms)

    def wait(self, duration_ms: float) -> None:
        self.spend(SLEEPING, self.true_duration_ms(duration_ms), 0 if self.radio_on else self._nap_ma)

    def sleep_until(self, time_ms: int, save: Callable[[bool], Any]) -> None:
        left_ms = time_ms - self._node_ms
        if left_ms <= 0:
            return
        # The firmware's own rule, as `hushmote flash` works it out.
        if self.wake_mc and left_ms * self._nap_ma / 1000 >= self.wake_mc and save(False) is not None:
            self.pass_time(self.true_duration_ms(left_ms))
            self.charge(WAKING, self.wake_mc)
        else:
            self.wait(left_ms)
        self.wander()

    def wander(self) -> None:
        """Moves the clock's rate, once an hour."""
        profile = self.profile
        if self.true_ms >= self._wander_ms:
            self._wander_ms += HOUR_MS
            self._rate += self._chance.uniform(-1, 1) * profile.wander
            self._rate = max(1 - profile.drift, min(self._rate, 1 + profile.drift))

    def progress(self) -> None:
        """It has no watchdog."""

    def kept(self, name: str) -> list[int]:
        return self._kept.setdefault(name, [])

    def true_duration_ms(self, duration_ms: float) -> float:
        """A shade over, so that rounding never leaves the clock short of the time asked for."""
        return duration_ms / self._rate + 1e-4

    def pass_time(self, true_ms: float) -> None:
        self.true_ms += true_ms
        self._node_ms += true_ms * self._rate

    def spend(self, state: int, true_ms: float, current_ma: float) -> None:
        self.charge(state, true_ms * current_ma / 1000)
        self.pass_time(true_ms)

    def charge(self, state: int, charge_mc: float) -> None:
        if self._from_ms <= self.true_ms < self._to_ms:
            self.charge_mc[state] += charge_mc
