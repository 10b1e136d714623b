"""One site with all its processes, and the means to start them, stop them and wait for them."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.faults.fleet import BRIDGED, HEAD, MEMBER, Fleet
from benchmarks.faults.machine import Machine
from benchmarks.faults.outcome import HISTORY_BOUNDS, LIVE_BOUNDS, SLOW, WARM, Outcome, Pace
from benchmarks.faults.radio import Radio
from benchmarks.faults.tap import Tap
from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.site.folder import Site, write_private
from hushmote_tools.flashing.bridge import bridge_bundle
from hushmote_tools.simulator.ports import free_port
from hushmote_tools.simulator.unix_board import UnixBoard
from tests.rigs.espnow.boards import fit_chip, install_bridge
from tests.rigs.mosquitto import start_mosquitto

_PATIENCE_S = 120  # far more than anything takes, even on a busy computer
_LONGEST_RECOVERY_MS = 2 * 3_600_000  # a head's backoff, its member's pause between searches, and to spare
_LEAST_SKIP_MS = 50


class Programs(NamedTuple):
    micropython: str
    mosquitto: str


class Stuck(Exception):
    """Something that the design promises did not happen."""


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise Stuck(f"waited in vain for {what}")
        time.sleep(0.05)


class Stage(ExitStack):
    def __init__(self, folder: Path, programs: Programs, udp_nodes: int) -> None:
        super().__init__()
        self.folder = folder
        self._programs = programs
        self.udp_nodes = [f"room{number}" for number in range(udp_nodes)]
        self.nodes = [*self.udp_nodes, BRIDGED, HEAD, MEMBER]
        self.outcome = Outcome(cramped=self.udp_nodes[0])
        self.site = Site(folder / "site").ensure()
        self.machine = Machine(folder / "machine", self.site)
        self.now_ms = self.machine.now_ms
        self.udp_port, self.broker_port = free_port(), free_port()
        self._orphans: list[psutil.Process] = []  # the workers of killed gateways, which end a moment later

    def open(self, seed: int) -> None:
        """Starts everything, at the slow pace."""
        self._tap = Tap(self.broker_port, self.now_ms, self.outcome.published)
        self.callback(self._tap.close)
        self.radio = Radio(self.udp_port, self.now_ms, self.outcome.exchanges)
        self.radio.walled = MEMBER
        self.callback(self.radio.close)
        self.bridge = UnixBoard(Path(self._programs.micropython), self.folder / "bridge")
        self.callback(self.bridge.close)
        self.fleet = Fleet(
            self.folder / "nodes", self._programs.micropython, self.machine, self.outcome, seed
        )
        self.callback(self.fleet.close)
        self.declare(SLOW)
        config = load_config(self.site.config_file)
        with session(self.site) as call:
            for name, provisioned in call(provision, nodes=self.nodes, frame_size=244).items():
                self.fleet.flash(config.nodes[name], provisioned, self.radio)
        self.machine.sync()
        self.bridge_mac = fit_chip(self.radio, self.bridge.folder, self.bridge.folder / "lib", -50)
        install_bridge(self.bridge.folder, bridge_bundle(config.links["hall"], config).files)
        self.bridge.power_on()
        self.start_broker()
        self.start_gateway()
        for name in self.nodes:
            self.fleet.start(name)

    def declare(self, pace: Pace) -> None:
        lines = [
            f'[mqtt]\nhost = "127.0.0.1"\nport = {self._tap.port}',
            f'[links.udp]\nlisten = "127.0.0.1"\nport = {self.udp_port}',
            f'[links.hall]\nkind = "bridge"\nboard = "host"\nserial = "{self.bridge.port}"',
            f'[thresholds.{WARM.name}]\nchannel = "{WARM.channel}"\nabove = {WARM.level}',
            f"hysteresis = {WARM.hysteresis}\nduration_s = {WARM.duration_s}",
            f"[templates.all]\nperiod_s = {pace.period_s}\nheartbeat_s = {pace.heartbeat_s}",
            f"channels.temperature.live = {LIVE_BOUNDS['temperature']}",
            f"channels.temperature.history = {HISTORY_BOUNDS['temperature']}",
            f'channels.pulses = {{ kind = "counter", live = {LIVE_BOUNDS["pulses"]} }}',
        ]
        for name in self.nodes:
            lines.append(f'[nodes.{name}]\ntemplate = "all"')
            if name != HEAD:  # a listening head would look at its pin 20 times a second, for days
                lines.append('channels.door.kind = "binary"')
        write_private(self.site.config_file, "\n".join([*lines, ""]).encode())

    def start_broker(self) -> None:
        settings = "max_queued_messages 1000000"
        self.broker = self._own(
            start_mosquitto(self._programs.mosquitto, self.folder, self.broker_port, settings)
        )

    def launch_gateway(self) -> None:
        self.outcome.starts_ms.append(self.now_ms())
        self.gateway_log = self.folder / f"gateway-{len(self.outcome.starts_ms):03}.log"
        with self.gateway_log.open("w") as log:
            self.gateway = self._own(
                subprocess.Popen(
                    self._command("run"), env=self.machine.environment, stderr=log, start_new_session=True
                )
            )

    def start_gateway(self) -> None:
        self.launch_gateway()
        if not self.gateway_comes_up():
            raise Stuck(f"the gateway did not start: {self.gateway_log.read_text()}")

    def gateway_comes_up(self) -> bool:
        wait_for(
            "the gateway to start or to give up",
            lambda: self.gateway.poll() is not None or "link udp is up" in self.gateway_log.read_text(),
        )
        return self.gateway.poll() is None

    def kill_gateway(self) -> None:
        if self.gateway.poll() is not None:
            raise Stuck(f"the gateway stopped by itself: {self.gateway_log.read_text()}")
        self.kill_gateway_if_running()

    def kill_gateway_if_running(self) -> None:
        if self.gateway.poll() is None:
            (gateway := psutil.Process(self.gateway.pid)).suspend()  # so that it starts no other worker
            self._orphans += gateway.children()
            self.gateway.kill()
            self.gateway.wait()

    def kill_orphans(self) -> None:
        """For a power cut. One that opened the store while its blocks were put back could delete the log."""
        for orphan in self._orphans:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()
                while orphan.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.005)
        self._orphans.clear()

    def run_command(self, *arguments: str | Path) -> None:
        command = self._command(*arguments)
        done = subprocess.run(command, env=self.machine.environment, capture_output=True, text=True)
        if done.returncode:
            raise Stuck(f"`hushmote {arguments[0]}` failed: {done.stderr}")

    def latest(self, topic: str) -> str:
        return next((each.payload for each in reversed(self.outcome.published) if each.topic == topic), "")

    def await_message(self, topic: str, since: int, payload: str = "") -> None:
        """Until the broker has acknowledged such a message, among those from number `since` on."""
        wait_for(
            f"{topic} {payload} to reach the broker",
            lambda: any(
                each.topic == topic and each.acknowledged and payload in each.payload
                for each in self.outcome.published[since:]
            ),
        )

    def hurry(self, what: str, awaited: Callable[[], list[str]]) -> None:
        """Skips the time in which all nodes are idle, until none is awaited."""
        began_ms, deadline = self.now_ms(), time.monotonic() + _PATIENCE_S
        while names := awaited():
            if self.now_ms() > began_ms + _LONGEST_RECOVERY_MS or time.monotonic() > deadline:
                raise Stuck(f"waited in vain for {', '.join(names)} {what}")
            pause = time.monotonic() + 0.2
            while time.monotonic() < pause:
                if (idle_ms := self.fleet.next_wake_ms() - self.now_ms()) > _LEAST_SKIP_MS:
                    self.fleet.skip(idle_ms)
                    deadline = time.monotonic() + _PATIENCE_S
                time.sleep(0.002)
        self.outcome.blind.append((began_ms, self.now_ms()))

    def _command(self, *arguments: str | Path) -> list[str | Path]:
        return [sys.executable, "-m", "hushmote_tools", *arguments, "--site", self.site.folder]

    def _own(self, process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
        self.callback(process.wait)
        self.callback(process.kill)
        return process
