"""Stops a child process that asyncio started."""

import os
import signal
from asyncio.subprocess import Process
from contextlib import suppress


def kill(child: Process) -> None:
    """`child.kill()` reaps one that has just ended, behind asyncio's back, and its status is then lost."""
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGKILL)
