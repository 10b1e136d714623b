"""Real processes on loopback: Mosquitto, the daemon, and a subscriber."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.site.folder import Site
from hushmote_tools.simulator import hosted
from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.rigs.mosquitto import start_mosquitto

TOKEN = "correct-horse-battery-staple"


def watched_node(name):
    """Returns the settings of a quick node with a threshold at 8 degrees."""
    return f"""
[nodes."{name}"]
period_s = 1
heartbeat_s = 2
channels.temperature = {{ live = 0.5, history = 0.1 }}
[thresholds.warm]
channel = "temperature"
above = 8
"""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Subscriber:
    """Has a lasting session, so the broker keeps its messages while it reconnects."""

    def __init__(self, port, name):
        self.messages = []  # (time, topic, payload)
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.client.on_message = lambda _, __, message: self.messages.append(
            (time.time(), message.topic, message.payload.decode())
        )
        subscribed = []
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        until(lambda: subscribed)

    def payloads(self, topic):
        return [payload for _, name, payload in list(self.messages) if name == f"hushmote/{topic}"]

    def objects(self, topic):
        return [json.loads(payload) for payload in self.payloads(topic)]

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.site = Site(folder / "site").ensure()
        self.mqtt_port, self.udp_port = free_port(), free_port()
        self.log = folder / "gateway.log"
        self._subscribers = 0

    def declare(self, nodes="", mqtt=None):
        mqtt = mqtt or f'host = "127.0.0.1"\nport = {self.mqtt_port}'
        link = f'listen = "127.0.0.1"\nport = {self.udp_port}'
        self.site.config_file.write_text(f"[mqtt]\n{mqtt}\n[links.udp]\n{link}\n{nodes}\n", encoding="utf-8")

    def own(self, process):
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start_broker(self, more=""):
        lines = ["user root", "max_queued_messages 100000", "persistence true"]
        lines += [f"persistence_location {self.folder}/", more]
        return self.own(start_mosquitto(provided("mosquitto"), self.folder, self.mqtt_port, *lines))

    def start_gateway(self):
        command = [sys.executable, "-m", "hushmote_tools", "run", "--site", self.site.folder]
        # In a session of its own, as a service is, or other tests would crowd out its low-priority worker.
        log = self.enter_context(self.log.open("w"))
        gateway = self.own(subprocess.Popen(command, stderr=log, start_new_session=True))
        self.logged("link udp is")
        return gateway

    def logged(self, text):
        until(lambda: text in self.log.read_text())

    def subscribe(self):
        self._subscribers += 1
        subscriber = Subscriber(self.mqtt_port, f"subscriber {self._subscribers}")
        self.callback(subscriber.close)
        return subscriber

    def start_node(self, name, readings, micropython=None, **options):
        with session(self.site) as call:
            files = call(provision, nodes=[name])[name]
        folder = self.folder / f"board-{len(list(self.folder.glob('board-*')))}"
        hosted.prepare(folder, load_config(self.site.config_file).nodes[name], files, self.udp_port, readings)
        return self.own(hosted.launch(folder, micropython or [provided("micropython")], **options))
