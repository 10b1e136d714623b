"""A small site with real node cores and a few hours behind it, and a way to kill a command at each step."""

import io
import itertools
import os
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path

import numpy as np

from hushmote.actions import registry  # noqa: F401  # so that no forked gateway need load it
from hushmote.actions.queries import state
from hushmote.daemon import gateway
from hushmote.daemon.control import connect
from hushmote.daemon.http_service import HttpService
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


def killed_at_each_step(folder: Path, *arguments: str, in_gateway: bool = False) -> Iterator[Path]:
    """Gives copies of the site, with the command killed before each commit and each change of a file.

    With `in_gateway`, what is killed is a running gateway that carries the command out.
    In the last copy, the command has ended by itself.
    """
    for step in itertools.count():
        copy = shutil.copytree(folder, folder.with_name(f"killed-{step}"))
        command = [*arguments, "--site", str(copy)]
        has_ended = (_through_a_gateway if in_gateway else _alone)(command, step)
        yield copy
        if has_ended:
            return


def _alone(command: list[str], step: int) -> bool:
    status = _status_of(_forked(partial(_die_at, step), command))
    assert status in (0, -signal.SIGKILL)
    return not status


def _through_a_gateway(command: list[str], step: int) -> bool:
    async def leave_out(*_: object) -> None:
        """The analyses' worker only reads, and would take a second to start. HTTP would need a port."""

    def prepare() -> None:
        gateway.keep_analysing = leave_out  # type: ignore[assignment, attr-defined]
        HttpService.configure = lambda *_: None  # type: ignore[method-assign]
        signal.signal(signal.SIGUSR1, lambda *_: _die_at(step))

    child, deadline = _forked(prepare, ["run", *command[-2:]]), time.monotonic() + 60
    try:
        while not _is_answering(Site(Path(command[-1]))):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.kill(child, signal.SIGUSR1)
        with redirect_stderr(said := io.StringIO()):
            has_failed = main(command)
        assert ("may have been done" in said.getvalue()) == bool(has_failed), said.getvalue()
    finally:
        os.kill(child, signal.SIGKILL)  # what it has said is done must outlast this too
    assert _status_of(child) == -signal.SIGKILL
    return not has_failed


def _is_answering(site: Site) -> bool:
    with suppress(FileNotFoundError, ConnectionRefusedError), connect(site) as call:
        return bool(call(state))
    return False


def _forked(prepare: Callable[[], None], command: list[str]) -> int:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of other tests' threads
        child = os.fork()
    if not child:
        try:
            prepare()
            os._exit(main(command))
        finally:
            os._exit(70)
    return child


def _status_of(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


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
