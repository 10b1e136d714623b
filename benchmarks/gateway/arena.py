"""Starts either gateway afresh, with a broker and a subscriber of its own, and weighs it."""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from benchmarks.gateway import node_red
from benchmarks.gateway.track import Track
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote_tools.simulator.ports import free_port
from tests.rigs.mosquitto import start_mosquitto

MQTT_PORT, UDP_PORT, HTTP_PORT = free_port(), free_port(), free_port()
_BROKER = "set_tcp_nodelay true", "max_queued_messages 0", "max_inflight_messages 0"
CONNECTED = "connected to the MQTT broker"
_START_S = 120


@dataclass(frozen=True)
class Running:
    process: psutil.Process
    track: Track
    log: Path
    began_s: float

    def until_logged(self, text: str) -> None:
        while text not in self.log.read_text():
            if self.process.status() == psutil.STATUS_ZOMBIE or time.monotonic() > self.began_s + _START_S:
                sys.exit(f"{self.process.name()} did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def until_calm(self) -> None:
        before_s = -1.0
        while (spent_s := self.cpu_s()) - before_s > 0.05:
            before_s = spent_s
            time.sleep(0.5)

    def cpu_s(self) -> float:
        """Of its processes, those that have ended included."""
        return sum(sum(each.cpu_times()[:4]) for each in self._family())

    def idle_s(self) -> float:
        """In a minute: the median of three, since Node.js may collect its garbage once in one of them.

        The scheduler's count is exact, whereas `cpu_s` goes by hundredths.
        """

        def spent_s() -> float:
            files = (
                it for each in self._family() for it in Path(f"/proc/{each.pid}/task").glob("*/schedstat")
            )
            return sum(int(each.read_text().split()[0]) for each in files) / 1e9

        totals_s = [spent_s()]
        for _ in range(3):
            time.sleep(60)
            totals_s.append(spent_s())
        return median(after - before for before, after in pairwise(totals_s))

    def peak_mb(self) -> float:
        """The most that its main process has had resident, and what each other one adds to that now."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0]) / 1e6 + self.children_mb()

    def resident_mb(self) -> float:
        return int(self.process.memory_info().rss) / 1e6 + self.children_mb()

    def children_mb(self) -> float:
        return sum(int(each.memory_full_info().uss) for each in self._family()[1:]) / 1e6

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def started(command: Sequence[str], folder: Path) -> Iterator[Running]:
    with ExitStack() as stack:
        broker = stack.enter_context(start_mosquitto("mosquitto", folder, MQTT_PORT, *_BROKER))
        stack.callback(broker.kill)
        track = stack.enter_context(closing(Track(MQTT_PORT, UDP_PORT)))
        log, began_s = stack.enter_context((folder / "log").open("w")), time.monotonic()
        process = stack.enter_context(psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT))
        try:
            yield Running(process, track, folder / "log", began_s)
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in (*process.children(recursive=True), process):
                    each.kill()


@cache
def _compile() -> None:
    """As pip does. A checkout that may not write bytecode would compile itself at every start."""
    for package in ("hushmote", "hushmote_models", "hushmote_node", "hushmote_tools"):
        compileall.compile_dir(str(files(package)), quiet=1)


def hushmote_command(site: Site, times: int = 1) -> list[str]:
    _compile()
    module = [f"{__package__}.fast_clock", str(times)] if times > 1 else ["hushmote_tools"]
    return [sys.executable, "-m", *module, "run", "--site", str(site.folder)]


@contextmanager
def hushmote(site: Site, times: int = 1) -> Iterator[Running]:
    with started(hushmote_command(site, times), site.folder) as running:
        running.until_logged(CONNECTED)
        if times == 1:
            running.until_calm()
        yield running


@contextmanager
def unused(site: Site) -> Iterator[Site]:
    """A copy with the same keys, to which no frame has come yet."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Site(
            shutil.copytree(site.folder, Path(folder, "site"), ignore=shutil.ignore_patterns("store*"))
        )
        Store.for_writing(copy.store_file).close()  # with none, recorded frames would be taken for replays
        yield copy


@contextmanager
def peer() -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with started(node_red.command(folder, MQTT_PORT, UDP_PORT), folder) as running:
            running.until_logged(node_red.READY)
            running.until_calm()
            yield running
