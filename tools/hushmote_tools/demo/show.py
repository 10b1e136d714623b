"""Sets the demo's site up, starts its processes, and prints what a subscriber receives."""

import json
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site, write_private
from hushmote.site.people import new_owners_key
from hushmote.store.store import Store
from hushmote_tools.demo.broker import embedded_broker
from hushmote_tools.demo.building import Building
from hushmote_tools.simulator import hosted
from hushmote_tools.simulator.node_replay import Conditions
from hushmote_tools.simulator.plan import Plan
from hushmote_tools.simulator.ports import free_port
from hushmote_tools.simulator.replay import replay

HEARTBEAT_S = 20
_START_S = 60


class _Ports(NamedTuple):
    mqtt: int
    udp: int
    http: int


def show(site: Site, building: Building, seconds: int, micropython: str | None, browse: bool) -> None:
    ports, rooms = _Ports(free_port(), free_port(), free_port()), building.rooms
    # A round of forecasts that came before any node was heard would not be repeated for minutes.
    declared = _site_toml(building, ports)
    site.ensure().config_file.write_text(f"{declared}[models]\nforecasts = false\n", encoding="utf-8")
    _live_the_past(site, building)
    with session(site) as call:
        provisioned = call(provision, nodes=list(rooms))
    nodes = load_config(site.config_file).nodes
    address = f"http://127.0.0.1:{ports.http}/#key={new_owners_key(site.folder)}"

    with ExitStack() as stack:
        stack.enter_context(embedded_broker(ports.mqtt))
        printer = _Printer(ports.mqtt)
        stack.callback(printer.client.disconnect)
        command = [sys.executable, "-m", "hushmote_tools", "run", "--site", str(site.folder)]
        log_file = site.folder / "gateway.log"
        log = stack.enter_context(log_file.open("w"))
        stack.enter_context(_running(subprocess.Popen(command, stderr=log, start_new_session=True)))
        deadline = time.monotonic() + _START_S
        while not (printer.gateway_is_online and "HTTP is at" in log_file.read_text()):
            printer.client.loop(0.1)
            if time.monotonic() > deadline:
                raise UserError(f"the gateway did not start:\n{log_file.read_text()}")

        print(f"\nThe dashboard: {address}")
        print(f"MQTT, from another terminal: mosquitto_sub -p {ports.mqtt} -v -t 'hushmote/#'\n", flush=True)
        boards = {}
        for number, (name, room) in enumerate(rooms.items()):
            folder = site.folder / "boards" / str(number)
            hosted.prepare(folder, nodes[name], provisioned[name], ports.udp, room.readings)
            boards[name] = hosted.launch(folder, [micropython] if micropython else None)
            stack.enter_context(_running(boards[name]))
        printer.began, is_under_way = time.monotonic(), False
        while (elapsed_s := time.monotonic() - printer.began) < seconds:
            printer.client.loop(0.1)
            if not is_under_way and (printer.heard >= rooms.keys() or elapsed_s > HEARTBEAT_S):
                is_under_way = True
                write_private(site.config_file, declared.encode())
                for topic, payload in building.other_sensors.items():
                    printer.client.publish(topic, json.dumps(payload))
                if browse:  # on a thread, since some browsers' commands do not return
                    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            for name in [name for name in boards if elapsed_s > rooms[name].dies_after_s]:
                boards.pop(name).terminate()
                print(f"{elapsed_s:5.1f} s  The battery of {name} gives out. Its silence will be noticed.")


def _live_the_past(site: Site, building: Building) -> None:
    """The same firmware and gateway, in virtual time and over a radio that loses a little."""
    pasts = {name: [room.past] for name, room in building.rooms.items() if room.past}
    if pasts:
        plan = Plan({name: building.rooms[name].node for name in pasts}, pasts)
        with Store.for_writing(site.store_file) as store:
            replay(store, plan, Conditions(loss=0.02), None, lambda _: None)
            Pipeline(store).analyse(load_config(site.config_file))
            store.commit()


@contextmanager
def _running(process: subprocess.Popen[bytes]) -> Iterator[None]:
    with process:
        try:
            yield
        finally:
            process.terminate()


class _Printer:
    def __init__(self, port: int) -> None:
        self.gateway_is_online = False
        self.heard: set[str] = set()
        self.began = time.monotonic()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = self._on_message
        self.client.connect("127.0.0.1", port)
        self.client.subscribe([("hushmote/status", 0), ("hushmote/live/#", 0)])

    def _on_message(self, client: Client, data: None, message: MQTTMessage) -> None:
        if message.topic == "hushmote/status":
            self.gateway_is_online = message.payload == b"online"
            return
        if not message.payload:  # the boards of the past are withdrawn
            return
        live, (node, channel) = json.loads(message.payload), map(unquote, message.topic.split("/")[2:])
        self.heard.add(node)
        reading = live["status"] if live["value"] is None else f"{live['value']} {live['unit']}"
        bound = f"± {live['bound']:g}" if live["bound"] else ""
        print(
            f"{time.monotonic() - self.began:5.1f} s  {node:14} {channel:14} {reading:12} {bound}", flush=True
        )


def _site_toml(building: Building, ports: _Ports) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = ["[mqtt]", 'host = "127.0.0.1"', f"port = {ports.mqtt}"]
    lines += [f"topics = {json.dumps(list(building.other_sensors))}", "[http]", f"port = {ports.http}"]
    lines += ["[links.udp]", 'listen = "127.0.0.1"', f"port = {ports.udp}"]
    for name, room in building.rooms.items():
        lines += [f"[nodes.{quoted(name)}]", "period_s = 1", f"heartbeat_s = {HEARTBEAT_S}"]
        lines.append('board = "esp32c3"')  # only the model of its battery goes by this
        for channel in room.node.channels:
            settings = f'kind = "{channel.kind}", unit = {quoted(channel.unit)}'
            if channel.kind is Kind.ANALOGUE:
                settings += f", live = {channel.live}, history = {channel.history}"
                settings += "" if channel.decimals is None else f", decimals = {channel.decimals}"
                settings += "" if channel.low is None else f", low = {channel.low}"
            lines.append(f"channels.{quoted(channel.name)} = {{ {settings} }}")
    return "\n".join(lines) + "\n" + building.tables
