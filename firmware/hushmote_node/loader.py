"""A board's main.py: runs the firmware in one of two slots, and goes back if a new one fails.

It is never updated over the air, so it imports nothing of ours, and its state file is a contract
with every later firmware. That is JSON, and keys that are not listed here are kept as they are:

    slot    the folder to run
    left    present while that slot is on trial: what it may still spend on starts
    why     what went wrong with the trial. With `left`, it asks the loader to go back.
    trace   the traceback, if the loader itself saw the crash
"""

import gc
import sys

# A file could override these, so each import would search the file system first, for about 10 ms.
_path, sys.path[:] = sys.path[:], [".frozen"]
try:
    import io
    import json
    import os
    import time

    import machine
finally:
    sys.path[:] = _path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATE, _DRAFT = "node/slots", "node/draft"
_COLD_START_COST = 100  # a wake from deep sleep costs 1
_WATCHDOG_MS = 120_000
_LONGEST_AWAKE_MS = 1_200_000
_PLEAD_MS, _REST_MS = 5000, 300_000

_timers: "list[Any]" = []  # an RP2040 stops a timer that nothing refers to


def main() -> None:
    state = _load()
    slot = state["slot"]
    if "left" in state:
        slot = _count_start(state)
    try:
        if "left" in state:
            _guard()
        sys.path.insert(0, slot)  # before ".frozen", so that a slot's package hides a frozen one
        __import__("hushmote_node.start", None, None, ["start"]).start("node", slot)
    except Exception as error:  # not KeyboardInterrupt, which is how mpremote gets in
        try:
            _crashed(error)
        except Exception:  # even so, the start has been counted
            pass
    _reset()


def _crashed(error: Exception) -> None:
    sys.modules.clear()  # it may have been for want of memory
    gc.collect()
    sys.print_exception(error)
    state = _load()
    if "left" in state:
        state["why"] = "crashed"
        _save(state)
        trace = io.StringIO()
        sys.print_exception(error, trace)
        state["trace"] = trace.getvalue()[-400:]
        _save(state)
    else:  # there is nothing to go back to: give a cable its chance, then spare the battery
        time.sleep_ms(_PLEAD_MS)
        getattr(machine, "lightsleep", time.sleep_ms)(_REST_MS)


def _count_start(state: "dict[str, Any]") -> str:
    """Returns the slot to run."""
    woke = _caused_by("DEEPSLEEP_RESET")
    state["left"] -= 1 if woke else _COLD_START_COST
    if _caused_by("WDT_RESET") and hasattr(machine, "HARD_RESET"):  # an RP2040 gives this for any reset
        state.setdefault("why", "hung")
    if state["left"] < 0:
        state.setdefault("why", "restarting")
    if "why" in state or not _save(state):  # a start that is not counted could repeat for ever
        state.setdefault("why", "not stored")
        del state["left"]
        state["slot"] = "slot_b" if state["slot"] == "slot_a" else "slot_a"
        if _save(state) and woke:
            _reset()  # what one firmware left in RTC memory is not for another
    return str(state["slot"])


def _guard() -> None:
    """The watchdog catches code that hangs, and the timer code that hangs while feeding it."""
    if hasattr(machine, "WDT"):
        try:
            machine.WDT(timeout=_WATCHDOG_MS)
        except ValueError:  # too long for this chip, whose firmware starts a shorter one
            pass
    if hasattr(machine, "Timer"):
        try:
            timer = machine.Timer(0)
        except ValueError:  # most ports but the ESP32's have only virtual ones
            timer = machine.Timer(-1)
        timer.init(mode=machine.Timer.ONE_SHOT, period=_LONGEST_AWAKE_MS, callback=_time_is_up)
        _timers.append(timer)


def _time_is_up(timer: object) -> None:
    state = _load()
    if "left" in state:
        state["why"] = "hung"
        _save(state)
        _reset()


def _caused_by(cause: str) -> bool:
    return hasattr(machine, cause) and machine.reset_cause() == getattr(machine, cause)


def _reset() -> None:
    getattr(machine, "reset", sys.exit)()  # a process is started again by whoever started it


def _load() -> "dict[str, Any]":
    try:
        with open(_STATE) as file:
            return dict(json.load(file))
    except (OSError, ValueError):
        return {"slot": "slot_a"}


def _save(state: "dict[str, Any]") -> bool:
    try:
        with open(_DRAFT, "w") as file:
            file.write(json.dumps(state))
        os.rename(_DRAFT, _STATE)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
