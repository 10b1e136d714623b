"""Runs the real command, for its time and memory."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

HUSHMOTE = [sys.executable, "-m", "hushmote_tools"]


def measured(*arguments: object) -> tuple[Any, float, float]:
    """Its JSON, seconds and MB. Memory is the proportional set size, which counts a shared library once."""
    began, peak = time.monotonic(), 0
    with psutil.Popen(
        [*HUSHMOTE, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        return json.load(process.stdout), time.monotonic() - began, peak / 1e6
