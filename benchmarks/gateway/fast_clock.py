"""`python -m` this with a factor and a `hushmote` command, to run it with time passing so much faster.

Its calendar and all its timers are hastened, so a day played in minutes has a whole day's predicted values,
rounds of the models and housekeeping.
"""

import runpy
import selectors
import sys
import time
from typing import Any

from hushmote.mqtt import sender

if __name__ == "__main__":
    times, real_ns = int(sys.argv.pop(1)), time.monotonic_ns
    began_ns, began_utc_ns, select = real_ns(), time.time_ns(), selectors.EpollSelector.select

    def hastened_select(self: Any, timeout: float | None = None) -> Any:
        return select(self, timeout and timeout / times)

    time.clock_gettime_ns = lambda _: (real_ns() - began_ns) * times
    time.time_ns = lambda: began_utc_ns + (real_ns() - began_ns) * times
    time.monotonic = lambda: (real_ns() - began_ns) * times / 1e9
    selectors.EpollSelector.select = hastened_select  # type: ignore[method-assign]
    for name, module in list(sys.modules.items()):  # the broker is no quicker to answer
        for timeout in ("CONNECT_S", "_V5_ANSWER_S"):
            if name.startswith(sender.__package__ or "") and hasattr(module, timeout):
                setattr(module, timeout, getattr(module, timeout) * times)
    runpy.run_module("hushmote_tools", run_name="__main__")
