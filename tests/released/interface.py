"""Lists what programs rely on, a line each: flags, fields, columns, routes, topics and metrics.

It works on any release. interface_0_1_0.txt is what `python interface.py FOLDER MOSQUITTO` printed on that
one, for the site of 0.1.0.zip unpacked in FOLDER.
"""

import contextlib
import io
import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from paho.mqtt.client import CallbackAPIVersion, Client

from hushmote_tools.cli import main
from hushmote_tools.simulator.ports import free_port

COMMANDS = """adopt alerts annotate ask backup dashboard demo devices doctor export find flash flash-bridge
forecast import init links logs mark nodes pair provision query redundant replay report restore revoke
routines run service simulate status trail train update"""
READINGS = (
    "nodes --json",
    "devices --all --json",
    "alerts --json",
    "logs fridge --json",
    "routines --json",
    "redundant --json",
    "report --from 2026-02-01 --json",
    "ask fridge humidity --json --at 2026-03-01T05:00",
    "export",
    "export --format senml",
    "forecast",
)
LAST_TOPICS = ("hushmote/history/fridge/", "homeassistant/", "hushmote/event/")


def fields(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")
    yield path


def shape(text, label):
    try:
        return fields(json.loads(text), f"{label}: ")
    except ValueError:
        return [f"{label}: {cell}" for cell in text.partition("\n")[0].strip().split(",")]


def printed(*words):
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.suppress(SystemExit):
        main(list(words))
    return out.getvalue()


def of_commands(site):
    for name in COMMANDS.split():
        yield from (f"{name} {flag}" for flag in re.findall(r"(?m)^  (--[\w-]+)", printed(name, "--help")))
    for command in READINGS:
        yield from shape(printed(*command.split(), "--site", str(site)), command)


def of_gateway(site, mosquitto, awaited):
    ports, messages = (free_port(), free_port()), {}
    path = site / "site.toml"
    settings = f'[http]\nport = {ports[0]}\n[mqtt]\nhost = "127.0.0.1"\nport = {ports[1]}'
    path.write_text(path.read_text("utf-8").replace("[mqtt]", settings), "utf-8")
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: messages.setdefault(message.topic, message.payload.decode())

    def get(path):
        return build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{ports[0]}{path}").read().decode()

    with contextlib.ExitStack() as stack:

        def start(port, *command):
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)
            while True:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    return
                time.sleep(0.05)

        start(ports[1], mosquitto, "-p", str(ports[1]))
        client.connect("127.0.0.1", ports[1])
        client.subscribe("#")
        start(ports[0], sys.executable, "-m", "hushmote_tools", "run", "--site", site)
        until_s = time.monotonic() + 60
        while not all(any(each.startswith(last) for each in messages) for last in awaited):
            client.loop()
            assert time.monotonic() < until_s, sorted(messages)
        until_s = time.monotonic() + 1
        while time.monotonic() < until_s:
            client.loop(0.1)
        client.disconnect()
        for path, methods in json.loads(get("/api/openapi.json"))["paths"].items():
            for method, operation in methods.items():
                route = f"{method} {re.sub('{[^}]*}', '{}', path)}"
                yield route
                yield from (
                    f"{route} {it['name']}" for it in operation.get("parameters", ()) if it["in"] == "query"
                )
        devices = json.loads(get("/api/devices"))["devices"]
        (ucode,) = (each["ucode"] for each in devices if each["name"] == "fridge")
        yield f"ucode of fridge: {ucode}"
        for path in ("/health", "/api/devices", f"/api/devices/{ucode}", f"/api/devices/{ucode}/history"):
            with contextlib.suppress(OSError):
                yield from shape(get(path), path)
        yield from (f"/metrics: {name}" for name in re.findall(r"# TYPE (hushmote\S+)", get("/metrics")))
    for topic, payload in messages.items():
        if not re.search("forecast|estimate|node_event|/event/(?!threshold$|online$)", topic):
            yield from shape(payload, topic) if payload.startswith("{") else [topic]


def interface(site, mosquitto, awaited=LAST_TOPICS):
    return {*of_commands(site), *of_gateway(site, mosquitto, awaited)}


if __name__ == "__main__":
    print("\n".join(sorted(interface(Path(sys.argv[1], "site"), sys.argv[2]))))
