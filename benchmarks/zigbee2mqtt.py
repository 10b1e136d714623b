"""make bench-zigbee2mqtt: the Devices page in Chromium, against the real Zigbee2MQTT and Mosquitto.

There is no stick. The devices are entries in Zigbee2MQTT's database, and their ZCL frames are made up here.
"""

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Locator, Page, expect

from benchmarks.figures import Figures
from hushmote.site.people import new_owners_key
from hushmote.web.dashboard.rendering import link
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import Rig, until
from tests.rigs.browser import chromium

_MODULES = Path(".tools/zigbee2mqtt/node_modules").resolve()
_POWER, _ON_OFF, _LIGHT, _TEMPERATURE, _PRESSURE, _HUMIDITY, _ZONE = 1, 6, 0x400, 0x402, 0x403, 0x405, 0x500
_TYPES = {"?": 0x10, "B": 0x20, "H": 0x21, "h": 0x29}
_PATIENCE_MS = 60_000


class Report(NamedTuple):
    cluster: int
    attribute: int | None  # None for a change of a zone's status
    form: str  # of `struct`
    value: int

    def frame(self, number: int) -> bytes:
        if self.attribute is None:
            return struct.pack("<BBBHBBH", 0x19, number, 0, self.value, 0, 0, 0)
        return struct.pack(
            f"<BBBHB{self.form}", 0x18, number, 10, self.attribute, _TYPES[self.form], self.value
        )


class Device(NamedTuple):
    maker: str
    model: str
    before: list[Report]  # it is adopted
    after: Report
    shown: dict[str, str]  # by channel, on its page in the end


_BATTERY = Report(_POWER, 0x21, "B", 174)
DEVICES = {
    "garden/shed": Device(
        *("eWeLink", "TH01"),
        [Report(_TEMPERATURE, 0, "h", -350), Report(_HUMIDITY, 0, "H", 8125), _BATTERY],
        Report(_TEMPERATURE, 0, "h", -275),
        {"temperature": "-2.75 °C", "humidity": "81.25 %", "battery_level": "87 %"},
    ),
    "Büro": Device(
        *("LUMI", "lumi.weather"),
        [Report(_TEMPERATURE, 0, "h", 2150), Report(_PRESSURE, 0, "h", 1013)],
        Report(_HUMIDITY, 0, "H", 4400),
        {"temperature": "21.5 °C", "humidity": "44 %", "pressure": "1,013 hPa"},
    ),
    "front door": Device(
        *("eWeLink", "DS01"),
        [Report(_ZONE, None, "H", 0), Report(_POWER, 0x20, "B", 29)],
        Report(_ZONE, None, "H", 1),
        {"contact": "on", "battery": "2.9 V", "battery_low": "off"},  # its `value_on` is an open door
    ),
    "hall": Device(
        *("LUMI", "lumi.sen_ill.mgl01"),
        [Report(_LIGHT, 0, "H", 20_001)],
        Report(_LIGHT, 0, "H", 30_001),
        {"light": "1,000 lx"},
    ),
    "pump": Device(
        *("SONOFF", "BASICZBR3"), [Report(_ON_OFF, 0, "?", 0)], Report(_ON_OFF, 0, "?", 1), {"state": "on"}
    ),
}


def main() -> None:
    figures, port = Figures(needs_shared=False), free_port()
    version = json.loads((_MODULES / "zigbee2mqtt/package.json").read_text())["version"]
    figures.heading(f"{len(DEVICES)} devices through Zigbee2MQTT {version}, adopted in Chromium")
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        rig.declare(f"[http]\nport = {port}")
        rig.start_broker()
        subscriber = rig.subscribe()
        send = _start_zigbee2mqtt(rig)
        until(lambda: any(topic.endswith("bridge/devices") for _, topic, _ in list(subscriber.messages)), 180)
        rig.start_gateway()
        rig.logged("listening for other makers' sensors")
        rig.logged("HTTP is at")
        for address, device in enumerate(DEVICES.values(), 1):
            for report in device.before:
                send(address, report)
        with chromium(shutil.which("chromium") or "chromium") as browser:
            page, root = browser.new_page(), f"http://127.0.0.1:{port}"
            page.goto(f"{root}/devices#key={new_owners_key(rig.site.folder)}")
            for address, (name, device) in enumerate(DEVICES.items(), 1):
                _adopt(page, name, f"sensor {address}")
                send(address, device.after)
            for address, (name, device) in enumerate(DEVICES.items(), 1):
                page.goto(root + link("/node", name=f"sensor {address}"))
                right = sum(_shows(page, *each) for each in device.shown.items())
                figures.check(
                    f"{device.maker} {device.model} as {name}: values shown", right, low=len(device.shown)
                )
    figures.finish()


def _start_zigbee2mqtt(rig: Rig) -> Callable[[int, Report], None]:
    """Gives a function that has a device send a report."""
    data, numbers = rig.folder / "zigbee2mqtt", count()
    entries = [{"type": "Coordinator", "ieeeAddr": "0x00124b0000000000"}]
    entries += (
        {"type": "EndDevice", "ieeeAddr": f"0x{at:016x}", "manufName": each.maker, "modelId": each.model}
        for at, each in enumerate(DEVICES.values(), 1)
    )
    endpoint = {"epId": 1, "profId": 260, "inClusterList": [], "outClusterList": [], "clusters": {}}
    common = {"endpoints": {1: endpoint}, "interviewState": "SUCCESSFUL", "powerSource": "Battery"}
    settings = {
        "version": 5,
        "mqtt": {"server": f"mqtt://127.0.0.1:{rig.mqtt_port}"},
        "serial": {"adapter": "zstack", "port": "none"},
        "frontend": {"enabled": False},
        "ota": {"disable_automatic_update_check": True},
        "advanced": {"log_output": ["console"]},
        "devices": {f"0x{at:016x}": {"friendly_name": name} for at, name in enumerate(DEVICES, 1)},
    }
    data.mkdir()
    (data / "configuration.yaml").write_text(json.dumps(settings))  # JSON is YAML
    rows = (json.dumps({"id": at + 1, "nwkAddr": at, **each, **common}) for at, each in enumerate(entries))
    (data / "database.db").write_text("\n".join(rows))
    command = [shutil.which("node") or "node", str(Path(__file__).with_suffix(".js")), str(_MODULES)]
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={"ZIGBEE2MQTT_DATA": str(data)},
        text=True,
    )
    rig.own(process)

    def send(address: int, report: Report) -> None:
        fields = {"address": address, "cluster": report.cluster, "frame": report.frame(next(numbers)).hex()}
        print(json.dumps(fields), file=process.stdin, flush=True)

    return send


def _adopt(page: Page, known_as: str, name: str) -> None:
    form = page.locator("form", has=page.get_by_role("heading", name=known_as, exact=True))
    form.get_by_label("Name").fill(name, timeout=_PATIENCE_MS)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name=name)).to_be_visible(timeout=_PATIENCE_MS)


def _shows(page: Page, channel: str, wanted: str) -> bool:
    value: Locator = page.locator("section h2", has_text=re.compile(rf"^{channel}\b")).locator("+ span")
    try:
        expect(value).to_have_text(re.compile(rf"^\s*{re.escape(wanted)}(\s|,|$)"), timeout=10_000)
    except AssertionError:
        print(f"      {channel} shows {value.all_inner_texts()}, not {wanted}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    main()
