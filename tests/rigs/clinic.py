"""A small site with real node cores and a few hours behind it, and a way to kill a command at each step."""

import itertools
import os
import shutil
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote_tools.cli import main
from tests.rigs.live_site import LiveSite

START_MS, HOUR_MS = 1_767_225_600_000, 3_600_000  # 2026-01-01

SETTINGS = """# The clinic.
[templates.cold]
period_s = 60
channels.temperature = { live = 0.5, history = 0.1 }
channels.voltage = {}

[nodes.fridge]  # by the door
template = "cold"
channels.temperature.calibration = { offset = -0.5 }

# Ward 2.
[nodes.hall]
template = "cold"

[thresholds.warm]
node = "fridge"  # vaccines
channel = "temperature"
above = 8

[building.rooms.surgery]
nodes = ["fridge"]
"""


def readings(node: str, time_ms: int) -> list[float]:
    """The fridge is too warm from the third hour on."""
    hours = (time_ms - START_MS) / HOUR_MS
    return [5 + np.sin(hours * 9) + 6 * (node == "fridge" and hours >= 3), 3.9]


def clinic(folder: Path, hours: float = 4, tell: Callable[[object], None] = lambda news: None) -> LiveSite:
    (site := Site(folder).ensure()).config_file.write_text(SETTINGS)
    live = LiveSite(site, START_MS, readings, tell)
    live.run_until(START_MS + round(hours * HOUR_MS))
    return live


def killed_at_each_step(folder: Path, *arguments: str) -> Iterator[Path]:
    """Gives copies of the site, with the command killed before each commit and each change of a file.

    In the last copy, the command has ended by itself.
    """
    for step in itertools.count():
        copy = shutil.copytree(folder, folder.with_name(f"killed-{step}"))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of other tests' threads
            child = os.fork()
        if not child:
            try:
                _die_at(step)
                os._exit(main([*arguments, "--site", str(copy)]))
            finally:
                os._exit(70)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        yield copy
        if not status:
            return


def _die_at(step: int) -> None:
    steps, commit = itertools.count(), Store.commit

    def take_step() -> None:
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted_commit(store: Store) -> None:
        if store.table(lambda db: db.in_transaction):
            take_step()
        commit(store)

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in ("os.rename", "os.remove") and "__pycache__" not in str(arguments[0]):
            take_step()

    Store.commit = counted_commit  # type: ignore[assignment, method-assign]
    sys.addaudithook(audit)
