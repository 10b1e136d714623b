import json
import re
import subprocess

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.flashing.bundle import build_bundle
from tests.conftest import ROOT

HEAD = """[links.udp]
[nodes.hall]
board = "esp32c3"
radio = { kind = "wifi", ssid = "home", password = "swordfish", gateway = "192.168.1.10" }
"""
AIR = 'sensors.air = { driver = "bme280", sda = 4, scl = 5 }\n'
ROOM = AIR + "channels.temperature = {}\n"
DRIVER = 'from . import sensirion\nQUANTITIES = {"co2": "ppm"}\ndef create(board, options):\n    pass\n'


@pytest.fixture
def build(tmp_path):
    def build(entry, head=HEAD, driver=None, folder=tmp_path, **options):
        (folder / "drivers").mkdir(parents=True, exist_ok=True)
        if driver:
            (folder / "drivers/mine.py").write_text(driver, encoding="utf-8")
        site = Site(folder)
        site.config_file.write_text(head + entry, encoding="utf-8")
        return build_bundle(site, load_config(site.config_file), "hall", **options)

    return build


def modules(bundle):
    """Each file, and each module that the linked one names."""
    linked = re.findall(rb"hushmote_node\.([a-z][\w.]*)", bundle.files["hushmote_node/__init__.mpy"])
    files = {path.removeprefix("hushmote_node/").removesuffix(".mpy") for path in bundle.files}
    return files | {name.decode().replace(".", "/") for name in linked}


def test_a_bundle_has_what_the_node_may_ever_import_and_no_other_driver(build):
    shipped = modules(build(ROOM))
    assert shipped >= {"start", "boards/esp32c3", "radios/wifi", "sensors/bme280"}
    assert shipped >= {"core/coarsening", "ota_update", "ota_download"}, "these are imported inside functions"
    assert not shipped & {"loader", "boards/esp32s3", "radios/uart", "sensors/sht4x", "sensors/sensirion"}


def test_a_pico_w_gets_its_own_wifi_and_a_c6_what_it_shares_with_the_c3(build):
    pico = modules(build(ROOM, HEAD.replace("esp32c3", "pico_w").replace('kind = "wifi", ', "")))
    assert pico >= {"boards/pico_w", "radios/cyw43", "radios/udp"}
    assert not pico & {"radios/wifi", "boards/espressif"}
    assert "boards/esp32c3" in modules(build(ROOM, HEAD.replace("esp32c3", "esp32c6")))


def test_a_board_reads_in_its_drivers_unit_whichever_the_channel_has(build):
    assert build(AIR + 'channels.temperature = { unit = "°F" }\nchannels.pressure.unit = "inHg"').units == (
        "hPa",
        "°C",
    )


def test_the_entry_in_the_first_node_page_fits_a_new_site(build, tmp_path):
    entry = re.search("```toml(.*?)```", (ROOT / "docs/start/first-node.md").read_text(), re.DOTALL)[1]
    bundle = build(entry.replace("kitchen", "hall"), Site(tmp_path).ensure().config_file.read_text())
    assert json.loads(bundle.files["wiring.json"])["sources"] == [["air", "humidity"], ["air", "temperature"]]


def test_micropython_can_import_every_module_of_a_bundle_from_the_bundle_alone(build, tmp_path, micropython):
    entry = 'sensors.air = { driver = "playback", path = "x", step_ms = 1 }\nchannels.co2 = {}'
    bundle = build(entry, '[links.udp]\n[nodes.hall]\nboard = "host"\nradio = "udp"\n')
    for path, data in bundle.files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data)
    names = [path[:-4].removesuffix("/__init__").replace("/", ".") for path in bundle.files if ".mpy" in path]
    subprocess.run([micropython, "-c", f"for name in {names}: __import__(name)"], cwd=tmp_path, check=True)


def test_the_bytes_depend_on_neither_the_folder_nor_the_editor(build, tmp_path):
    entry = 'sensors.own.driver = "mine"\nchannels.co2 = {}'
    plain = build(entry, driver=DRIVER)
    windows = build(entry, driver="\ufeff" + DRIVER.replace("\n", "\r\n"), folder=tmp_path / "elsewhere")
    assert plain.files == windows.files
    assert modules(plain) >= {"sensors/mine", "sensors/sensirion"}


def test_channels_find_their_sensors_and_unread_sensors_stay_behind(build):
    bundle = build(f"""{ROOM}
        sensors.cell = {{ driver = "adc", pin = 2, scale = 2 }}
        sensors.door = {{ driver = "contact", pin = 3 }}
        sensors.spare = {{ driver = "bh1750", sda = 4, scl = 5 }}
        channels.battery.sensor = "cell"
        channels.door.kind = "binary"
        channels.damp = {{ quantity = "humidity", live = 2 }}
    """)
    wiring = json.loads(bundle.files["wiring.json"])
    sources = [["cell", "voltage"], ["air", "humidity"], ["door", "open"], ["air", "temperature"]]
    assert wiring["sources"] == sources
    assert set(wiring["sensors"]) == {"air", "cell", "door"}
    assert "swordfish" not in repr(bundle)


def test_a_frozen_board_gets_only_its_wiring_unless_the_whole_is_asked_for(build):
    assert list(build(ROOM, frozen=True).files) == ["wiring.json"]
    assert modules(build(ROOM, frozen=True, whole=True)) == modules(build(ROOM))
    with pytest.raises(UserError, match=r"mine\.py is not part of a frozen image"):
        build('sensors.own.driver = "mine"\nchannels.co2 = {}', driver=DRIVER, frozen=True)


def test_a_driver_that_only_cpython_can_read_is_named_with_its_line(build):
    with pytest.raises(UserError, match=r'drivers/mine\.py", line 5'):
        build('sensors.own.driver = "mine"\nchannels.co2 = {}', driver=DRIVER + "match 1:\n  case 1: pass\n")


DUST = 'sensors.dust = { driver = "pms5003", tx = 6, rx = 7 }\n'
WIRE = 'sensors.a = { driver = "ds18b20", pin = 6, rom = "28139bbb0b00001f" }\n'


@pytest.mark.parametrize(
    ("last_lines", "complaint"),
    [
        (
            'sensors.x = { driver = "contact", pin = 4 }',
            "pin 4 is already taken by sensor `air`, as its `sda`",
        ),
        ('sensors.x = { driver = "bh1750", sda = 5, scl = 4 }', "To share a bus, give both the same pins"),
        ('sensors.x = { driver = "bh1750", sda = 4, scl = 6 }', "pin 4 is already taken"),
        ('sensors.x = { driver = "bme280", sda = 4, scl = 5 }', "need different addresses"),
        (WIRE + 'sensors.b = { driver = "ds18b20", pin = 6 }', "each need a `rom`"),
        ('sensors.x = { driver = "adc", pin = 7 }', "measures voltages only on GPIO 0 to 4"),
        ('sensors.x = { driver = "contact", pin = 9 }', "from booting"),
        ('sensors.x = { driver = "bh1750", sda = 12, scl = 6 }', "belongs to the flash memory"),
        ('sensors.x = { driver = "bh1750", sda = 4, scl = 5, powered_by = 6 }', "holds a bus low"),
        ('sensors.x = { driver = "adc", pin = 1, powered_by = 4 }', "pin 4 is already taken"),
        (
            'sensors.x = { driver = "adc", pin = 1, powered_by = 6 }\n'
            'sensors.y = { driver = "adc", pin = 2, powered_by = 6, power_on = "low" }',
            "the same `power_on`",
        ),
        (DUST + 'sensors.y = { driver = "pms5003", tx = 0, rx = 1 }', "no UART left"),
        (DUST.replace("7", "7, uart = 0").strip(), "UART 0 is not free. Use 1"),
        ("channels.co2 = {}", 'no sensor gives "co2"'),
        ('channels.x = { sensor = "aire", live = 1 }', "Did you mean `air`?"),
        ('channels.x = { sensor = "air", quantity = "presure", live = 1 }', "Did you mean `pressure`?"),
        ('channels.pressure = { unit = "cm", live = 100 }', "is in hPa, not cm"),
        ('channels.humidity.kind = "counter"', 'needs a channel with kind = "analogue"'),
        ('channels.light.sensor = "air"', 'gives no "light"'),
        ('sensors.x = { driver = "sht4x", sda = 4, scl = 5 }\nchannels.humidity = {}', "Choose one with"),
        (
            'sensors.x = { driver = "scd4x", model = "scd41", sda = 4, scl = 5 }\n'
            "channels.co2 = {}\nperiod_s = 5",
            "needs a `period_s` of at least 10",
        ),
    ],
)
def test_a_mistake_in_the_wiring_is_named_with_its_line(build, last_lines, complaint):
    entry = AIR + 'channels.temperature.sensor = "air"\n' + last_lines
    with pytest.raises(UserError) as caught:
        build(entry)
    assert complaint in str(caught.value)
    assert f"line {len((HEAD + entry).splitlines())}:" in str(caught.value)


def test_a_sensor_cannot_take_the_radios_pin(build):
    head = '[nodes.hall]\nboard = "esp32c3"\nradio = { kind = "uart", tx = 6, rx = 5 }\n'
    with pytest.raises(UserError, match="pin 5 is already taken by the radio"):
        build(ROOM, head)


def test_deep_sleep_is_refused_with_a_pin_that_cannot_end_it(build):
    head = HEAD.replace('"esp32c3"', '{ kind = "esp32c3", sleep = "deep" }')
    with pytest.raises(UserError, match="wakes from deep sleep on"):
        build('sensors.door = { driver = "contact", pin = 7 }\nchannels.door.kind = "binary"', head)


def test_a_sensor_gets_a_uart_that_the_radio_does_not_have(build):
    head = '[nodes.hall]\nboard = "esp32s3"\nradio = "uart"\n'
    bundle = build(DUST + "channels.pm25.live = 5", head)
    assert json.loads(bundle.files["wiring.json"])["sensors"]["dust"]["uart"] == 2


def test_a_long_warm_up_needs_a_longer_period_and_a_node_without_a_door(build):
    entry = DUST.replace("7", "7, powered_by = 10") + "channels.pm25.live = 5\n"
    with pytest.raises(UserError, match="at least 34"):
        build(entry)
    entry += "period_s = 300\n"
    assert modules(build(entry)) >= {"sensors/powered", "sensors/pms5003"}
    with pytest.raises(UserError, match="would go unheard"):
        build(entry + 'sensors.door = { driver = "contact", pin = 3 }\nchannels.door.kind = "binary"')


def test_a_built_in_drivers_declarations_do_not_go_to_the_board(build):
    assert not re.search(b"QUANTITIES|OPTIONS|idle_ua", build(ROOM).files["hushmote_node/__init__.mpy"])
