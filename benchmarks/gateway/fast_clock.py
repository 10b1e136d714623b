"""`python -m` this with a factor and a `hushmote` command, to run it with time passing so much faster.

Its calendar and all its timers are hastened, paho's too. So a day that is played in minutes has a whole day's
predicted values, pings, rounds of the models and housekeeping.
"""

import runpy
import select
import selectors
import sys
import time
from typing import Any

from hushmote.mqtt import sender

if __name__ == "__main__":
    times, real_ns = int(sys.argv.pop(1)), time.monotonic_ns
    began_ns, began_utc_ns = real_ns(), time.time_ns()
    real_epoll, real_select = selectors.EpollSelector.select, select.select

    def hastened_epoll(self: Any, timeout: float | None = None) -> Any:
        return real_epoll(self, timeout and timeout / times)

    def hastened_select(reading: Any, writing: Any, failing: Any, timeout: float | None = None) -> Any:
        return real_select(reading, writing, failing, timeout and timeout / times)

    time.clock_gettime_ns = lambda _: (real_ns() - began_ns) * times
    time.time_ns = lambda: began_utc_ns + (real_ns() - began_ns) * times
    time.monotonic = lambda: (real_ns() - began_ns) * times / 1e9
    selectors.EpollSelector.select = hastened_epoll  # type: ignore[method-assign]
    select.select = hastened_select
    vars(sys.modules["paho.mqtt.client"])["time_func"] = time.monotonic
    for name, module in list(sys.modules.items()):  # the broker is no quicker to answer
        for timeout in ("CONNECT_S", "_V5_ANSWER_S"):
            if name.startswith(sender.__package__ or "") and hasattr(module, timeout):
                setattr(module, timeout, getattr(module, timeout) * times)
    runpy.run_module("hushmote_tools", run_name="__main__")
