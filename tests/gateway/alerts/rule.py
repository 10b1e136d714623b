"""The duration rule, written out plainly, for the tests to compare node, gateway and report with."""

import math


def excursions(threshold, samples):
    """(began, held, back or None) of each that lasts. `samples` are (time in ms, value or NaN)."""
    found, sign = [], 1 if threshold.above else -1
    counted_ms, began_ms, is_held, before = 0, None, False, (0, math.nan)
    for time_ms, value in samples:
        excess = round(sign * (value - threshold.level), 9)
        if before[1] > 0:
            counted_ms += time_ms - before[0]
        before = time_ms, excess
        if excess <= -threshold.hysteresis:
            if is_held:
                found[-1] = (*found[-1][:2], time_ms)
            counted_ms, began_ms, is_held = 0, None, False
        elif excess > 0:
            began_ms = time_ms if began_ms is None else began_ms
            if not is_held and counted_ms >= threshold.duration_s * 1000:
                is_held = True
                found.append((began_ms, time_ms, None))
    return found


def is_in_force(threshold, samples):
    found = excursions(threshold, samples)
    return bool(found) and found[-1][2] is None
