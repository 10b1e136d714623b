"""`python -m` this with a factor and a `hushmote` command, to run it with a calendar that is so much faster.

A day of frames played in a minute would otherwise spare the gateway a day's predicted values.
Its pauses keep their real length.
"""

import runpy
import sys
import time

if __name__ == "__main__":
    times, real_ns = int(sys.argv.pop(1)), time.monotonic_ns
    began_ns, began_utc_ns = real_ns(), time.time_ns()
    time.clock_gettime_ns = lambda _: (real_ns() - began_ns) * times
    time.time_ns = lambda: began_utc_ns + (real_ns() - began_ns) * times
    runpy.run_module("hushmote_tools", run_name="__main__")
