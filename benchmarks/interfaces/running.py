"""A building at work: Mosquitto, the gateway, and real node cores that call it over UDP."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from queue import Queue

import psutil
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.interfaces.sites import Building
from hushmote.actions.provision import provision
from hushmote.daemon.control import connect
from hushmote_node.core.reporter import Reporter
from hushmote_tools.simulator.hardware import MemoryFlash, power_on
from tests.rigs.mosquitto import start_mosquitto

HUSHMOTE = [sys.executable, "-m", "hushmote_tools"]
PATIENCE_S = 300
_PROBE_S = 0.02
_READINGS = {"humidity": 40, "light": 300, "temperature": 21, "voltage": 2.7}
_TOO_HOT_IN_20 = 2


class Running(ExitStack):
    def __init__(self, building: Building) -> None:
        super().__init__()
        self._building = building
        self.messages: Queue[MQTTMessage] = Queue()  # answers, and announcements to Home Assistant
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.waits_s: list[float] = []  # for receipts, of a node that calls all the time
        self._stopping = threading.Event()

    def start(self) -> None:
        site, ports = self._building.site, self._building.ports
        broker = self.enter_context(start_mosquitto("mosquitto", site.folder.parent, ports.mqtt))
        self.callback(broker.terminate)
        self.client.connect("127.0.0.1", ports.mqtt)
        self.client.on_message = lambda _, __, message: self.messages.put(message)
        self.client.subscribe([("hushmote/answer/#", 0), ("homeassistant/device/#", 0)])
        self.client.loop_start()
        self.callback(self.client.loop_stop)
        self.callback(self.client.disconnect)

        command = [*HUSHMOTE, "run", "--site", str(site.folder)]
        self.gateway = self.enter_context(
            psutil.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        )
        self.callback(self.gateway.terminate)
        while not _listens(ports.http):
            if self.gateway.poll() is not None:
                sys.exit("The gateway did not start.")
            time.sleep(0.05)
        self._radio = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._radio.connect(("127.0.0.1", ports.udp))
        self._radio.settimeout(PATIENCE_S)
        with connect(site) as call:
            provisioned = call(provision, nodes=self._building.names)
        for number, files in enumerate(provisioned.values()):
            node = power_on(MemoryFlash(files))
            readings = _READINGS | ({"temperature": 35} if number % 20 < _TOO_HOT_IN_20 else {})
            sampled = zip(readings.values(), node.channels.sampled, strict=True)
            node.sample(0, [round(value * 10**channel.settings.decimals) for value, channel in sampled])
            self._call(node, 0)
        self._prober = threading.Thread(target=self._probe, args=[node])
        self._prober.start()
        self.callback(self._prober.join)
        self.callback(self._stopping.set)

    def cpu_s(self) -> float:
        """Of the gateway and its children."""
        family = [self.gateway, *self.gateway.children()]
        return sum(sum(each.cpu_times()[:4]) for each in family)

    def settle(self, quiet_s: float) -> None:
        """Until what the gateway and its worker do in the background is done."""
        used_s, before_s = self.cpu_s(), -1.0
        while used_s - before_s > quiet_s / 4:
            time.sleep(quiet_s)
            used_s, before_s = self.cpu_s(), used_s

    def longest_wait_s(self) -> float:
        """Since `waits_s` was cleared, with the call that is under way."""
        count = len(self.waits_s)
        while len(self.waits_s) == count:
            if not self._prober.is_alive():
                sys.exit("The gateway has stopped answering frames.")
            time.sleep(_PROBE_S / 4)
        return max(self.waits_s)

    def _call(self, node: Reporter, now_ms: int) -> float:
        frame, began_s = node.frame(now_ms), time.perf_counter()
        self._radio.send(frame)
        receipt, wait_s = self._radio.recv(1000), time.perf_counter() - began_s
        if not node.receive(now_ms, receipt):
            sys.exit("A node could not open its receipt.")
        return wait_s

    def _probe(self, node: Reporter) -> None:
        began_s = time.monotonic()
        while not self._stopping.wait(_PROBE_S):
            self.waits_s.append(self._call(node, round((time.monotonic() - began_s) * 1000)))


def _listens(port: int) -> bool:
    with socket.socket() as sock:
        return not sock.connect_ex(("127.0.0.1", port))
