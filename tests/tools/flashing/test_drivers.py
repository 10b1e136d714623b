import json
import re
import runpy
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from hushmote.config.charge import SensorCharge
from hushmote.config.driver_file import built_in_paths
from hushmote.config.driver_options import Need
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.config.table import read_toml
from hushmote.errors import UserError
from hushmote_tools.flashing.sensors import Bus, Output, PinUse, check_sensor
from tests.firmware.sensors import i2c_chips, one_wire, serial_chips, spi_chips
from tests.firmware.sensors.bench import Bench, Fault, sample

PAGES = ("docs/guide/nodes.md", "docs/reference/hardware.md")
MANUAL = "".join((Path(__file__).parents[3] / page).read_text(encoding="utf-8") for page in PAGES)
EXAMPLES = re.findall(r"^sensors\.\w+ = \{ (.*) \}", MANUAL, re.MULTILINE)
I2C = "sda = 4, scl = 5"
RTD = 'driver = "max31865", sck = 6, mosi = 7, miso = 2, cs = 10'
CREATE = "def create(board, options): ...\n"
OWN = CREATE + 'QUANTITIES = {"depth": "cm"}\n'
SAMPLING = 'def sampling(options): return {"commands": [[1]], "wait_ms": 5, "words": ["depth"]}'
ON_I2C = f", {I2C}, address = 9"


@pytest.fixture
def check(tmp_path):
    def check(settings, **drivers):
        (tmp_path / "drivers").mkdir(exist_ok=True)
        for name, source in drivers.items():
            (tmp_path / "drivers" / f"{name}.py").write_text(source, encoding="utf-8")
        (tmp_path / "site.toml").write_text(f"\nsensor = {{ {settings} }}\n", encoding="utf-8")
        return check_sensor(read_toml(tmp_path / "site.toml").table("sensor"), tmp_path)

    return check


def bench_for(plan):
    bench, kind = Bench(), plan.options["kind"]
    if kind == "ds18b20":
        one_wire.Wire(bench)
        one_wire.Probe(bench, bytes.fromhex(plan.address or "28139bbb0b00001f"))
    elif kind == "max31865":
        spi_chips.Max31865(bench, plan.address)
    elif kind == "hx711":
        serial_chips.Hx711(bench, plan.options["sck"], plan.options["dout"])
    elif kind in ("dht22", "pms5003"):
        getattr(serial_chips, kind.capitalize())(bench)
    elif plan.bus:
        getattr(i2c_chips, kind.capitalize())(bench, plan.address)
    else:
        bench.pin(plan.pins[0].number).microvolts = [1_000_000]
    return bench


def test_the_manual_has_an_example_of_each_driver():
    assert {re.match(r'driver = "(\w+)"', example)[1] for example in EXAMPLES} >= set(built_in_paths())


@pytest.mark.parametrize(
    "example", [each for each in EXAMPLES if not re.search("playback|lm75|powered_by", each)]
)
def test_each_example_gives_every_promised_quantity_in_the_promised_time(check, example):
    plan = check(example)
    bench = bench_for(plan)
    driver = import_module(f"hushmote_node.sensors.{plan.options['kind']}")
    sensor = driver.create(bench, json.loads(json.dumps(plan.options | {"uart": 1})))
    bench.wait(30_000)
    for _ in range(4):  # until an SCD41 has found the period
        bench.wait(plan.shortest_period_s * 1000)
        sample(bench, sensor, *plan.quantities)
    for quantity in plan.quantities:
        bench.wait(plan.shortest_period_s * 1000)
        began_ms = bench.time_ms
        assert not isinstance(sample(bench, sensor, quantity), Fault)
        took_ms = bench.time_ms - began_ms
        assert took_ms <= plan.measuring_ms if plan.needs_uart else took_ms == plan.measuring_ms


def test_the_manuals_own_driver_is_accepted_and_reads(check):
    source = re.search(r"`drivers/lm75.py`.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    plan = check(next(each for each in EXAMPLES if "lm75" in each), lm75=source)
    assert (plan.bus, plan.address) == (Bus("i2c", (4, 5)), 0x48)
    assert plan.quantities == {"temperature": Output("°C")}

    class Lm75:
        def write(self, data):
            assert data == b"\0"

        def read(self, count):
            return b"\xe7\x00"

    bench = Bench()
    bench.i2c_chips[0x48] = Lm75()
    sensor = runpy.run_path(str(plan.source_file))["create"](bench, plan.options)
    assert sample(bench, sensor, "temperature") == -25


def test_a_plan_has_the_defaults_the_pins_and_the_bus(check):
    plan = check(f'driver = "bme280", {I2C}')
    assert plan.options == {"kind": "bme280", "sda": 4, "scl": 5, "address": 0x76}
    assert plan.pins == (PinUse("sda", 4, Need.OUTPUT), PinUse("scl", 5, Need.OUTPUT))
    assert (plan.bus, plan.address, plan.source_file) == (Bus("i2c", (4, 5)), 0x76, None)
    assert plan.output("pressure") == Output("hPa", frozenset({Kind.ANALOGUE}))
    assert plan.output("co2") is None


def test_what_the_host_reads_of_a_driver_is_what_the_driver_gives_when_it_is_run(check):
    for example in (
        each for each in EXAMPLES if not re.search("playback|lm75|pir|pulses|tmp102|powered_by", each)
    ):
        plan = check(example)
        driver = import_module(f"hushmote_node.sensors.{plan.options['kind']}")
        assert plan.charge == SensorCharge(**driver.charge(plan.options))
        if hasattr(driver, "sampling"):
            run = driver.sampling(plan.options)
            assert [list(command) for command in plan.sampling.commands] == run["commands"]
            assert (plan.sampling.wait_ms, list(plan.sampling.words)) == (run["wait_ms"], run["words"])


def test_a_sensor_with_a_power_pin_draws_only_while_it_is_on_and_is_not_for_the_ulp(check):
    plan = check('driver = "pms5003", tx = 6, rx = 7, powered_by = 10')
    assert (plan.charge, plan.least_period_s) == (SensorCharge(0, 100 * 33_800), 34)
    assert check(f'driver = "sht4x", {I2C}, powered_by = 10').sampling is None


def test_contacts_and_counters_need_a_pin_that_wakes(check):
    assert check('driver = "pir", pin = 3').pins == (PinUse("pin", 3, Need.WAKE, "down"),)
    plan = check('driver = "pulses", pin = 3, per_pulse = 10.0')
    assert plan.pins == (PinUse("pin", 3, Need.WAKE, "up"),)
    assert json.dumps(plan.options["per_pulse"]) == "10"


def test_playback_may_feed_any_channel(check):
    plan = check('driver = "playback", path = "readings", step_ms = 1000')
    assert plan.options == {"kind": "playback", "path": "readings", "step_ms": 1000}
    assert plan.output("anything").kinds == set(Kind)


@pytest.mark.parametrize(
    "rom", ["28-13-9B-BB-0B-00-00-1F", "0x1f00000bbb9b1328", "0x28, 0x13, 0x9B, 0xBB, 0x0B, 0x00, 0x00, 0x1F"]
)
def test_a_rom_code_may_be_written_as_other_tools_print_it(check, rom):
    assert check(f'driver = "ds18b20", pin = 4, rom = "{rom}"').address == "28139bbb0b00001f"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (I2C, "`driver` is missing"),
        (f'driver = "BME280", {I2C}', "Did you mean `bme280`"),
        ('driver = "../site"', "is not known"),
        ('driver = "bme280", sda = 4', "`scl` is missing"),
        ('driver = "bme280", sda = 4, scl = 4', "scl: pin 4 is already this sensor's `sda`"),
        ('driver = "bme280", sda = 4, scl = 99', "from 0 to 48"),
        (f'driver = "bme280", {I2C}, adress = 0x77', "Did you mean `address`"),
        (f'driver = "bme280", {I2C}, address = 76', "must be 0x76 or 0x77, not 0x4c"),
        (f'driver = "scd4x", {I2C}', '`model` is missing. It is "scd40"'),
        (f'driver = "scd4x", {I2C}, model = "scd41", self_heating_c = -1', "from 0 to 20"),
        ('driver = "ds18b20", pin = 4, rom = "28-00000bbb9b13"', "16 hexadecimal digits"),
        ('driver = "ds18b20", pin = 4, rom = "28139bbb0b00011f"', "typo"),
        (f"{RTD}, wires = 3", "`reference_ohm` is missing"),
        (f"{RTD}, wires = 3, reference_ohm = 4300", "does not suit a PT100,"),
        (f"{RTD}, wires = 3, reference_ohm = 430, mains_hz = 55", "50 or 60"),
        ('driver = "adc", pin = 3, powered_by = 3', "pin 3 is already this sensor's `pin`"),
        ('driver = "adc", pin = 3, warm_up_ms = 5', "needs `powered_by`"),
        ('driver = "pir", pin = 3, powered_by = 4', "must stay powered"),
        (f'driver = "scd4x", {I2C}, model = "scd41", powered_by = 6', "must stay powered"),
        (f'driver = "ina219", {I2C}', "R100 is 0.1"),
        ('driver = "adc", pin = 3, scale = 0', "cannot be 0"),
        ('driver = "adc", pin = 3, highest_v = 0.1', "must be below"),
        ('driver = "pulses", pin = 3, per_pulse = 0', "per_pulse: must be from"),
        ('driver = "contact", pin = 3, pull = "high"', "is not known"),
    ],
)
def test_a_mistake_is_explained_with_its_line(check, settings, message):
    with pytest.raises(UserError, match=f"site.toml, line 2: sensor.*{re.escape(message)}"):
        check(settings)


def test_an_own_driver_is_read_without_running_it(check, tmp_path):
    source = f"""\ufeffimport machine
raise SystemExit
QUANTITIES: dict = {{"depth": "cm", "fills": ("", "counter")}}
PINS = {{"trigger": "output"}}
{CREATE}"""
    plan = check('driver = "tank", trigger = 7, shape = { sides = [1, 2.5] }', tank=source)
    assert plan.options == {"kind": "tank", "trigger": 7, "shape": {"sides": [1, 2.5]}}
    assert plan.quantities == {"depth": Output("cm"), "fills": Output("", frozenset({Kind.COUNTER}))}
    assert plan.pins == (PinUse("trigger", 7, Need.OUTPUT),)
    assert plan.source_file == tmp_path / "drivers" / "tank.py"


def test_a_copy_of_a_built_in_driver_is_planned_alike_in_a_site(check, tmp_path):
    for example in (each for each in EXAMPLES if not re.search("pir|lm75|tmp102", each)):
        name = re.match(r'driver = "(\w+)"', example)[1]
        copied = check(example.replace(f'"{name}"', '"mine"', 1), mine=built_in_paths()[name].read_text())
        assert copied.source_file == tmp_path / "drivers/mine.py"
        assert replace(copied, source_file=None, options=copied.options | {"kind": name}) == check(example)


def test_a_sites_driver_keeps_its_name_when_the_firmware_gains_one_of_that_name(check, tmp_path):
    plan = check('driver = "sht3x", heater = true', sht3x=OWN)
    assert (plan.options, set(plan.quantities)) == ({"kind": "sht3x", "heater": True}, {"depth"})
    node = 'nodes.a = { channels.co2 = {}, sensors.x = { driver = "sht3x", heater = true } }'
    (tmp_path / "site.toml").write_text(node)
    assert "a" in load_config(tmp_path / "site.toml").nodes


def test_an_own_drivers_options_lie_over_its_templates(check, tmp_path):
    check('driver = "tank"', tank=OWN)
    path = tmp_path / "site.toml"
    path.write_text('base = { driver = "tank", size = { x = 1, y = 2 } }\nnode.size.y = 3\n')
    root = read_toml(path)
    plan = check_sensor(root.table("node").over(root.table("base")), tmp_path)
    assert plan.options == {"kind": "tank", "size": {"x": 1, "y": 3}}


@pytest.mark.parametrize(
    ("name", "settings", "source", "message"),
    [
        ("tank", "", OWN + "def broken(:\n", "tank.py, line 3"),
        ("tank", "", OWN + "\0", "null bytes"),
        ("tank", "", OWN + "#" * 200_000, "limit of 200 kB"),
        ("tank", "", OWN + "x = " + "-" * 100_000 + "1", "too deeply"),
        ("tank", "", CREATE, "needs a line like QUANTITIES"),
        ("tank", "", 'QUANTITIES = {"depth": "cm"}', "needs a function `create"),
        ("tank", "", CREATE + "QUANTITIES = dict(depth='cm')", "written out in full"),
        ("tank", "", CREATE + "QUANTITIES = ['depth']", "written out in full"),
        ("tank", "", CREATE + "QUANTITIES = {'depth': 1}", "must be a unit"),
        ("tank", "", CREATE + "QUANTITIES = {'depth': ('cm', 'analog')}", "Did you mean `analogue`"),
        ("tank", "", OWN + "PINS = {'echo': 'input'}", "`echo` is missing"),
        ("tank", ", since = 2025-01-01", OWN, "since: a node cannot take a date"),
        ("tank", ', kind = "round"', OWN, "kind: a driver cannot have"),
        ("tank", "", OWN + "def charge(options): return measure()", "made only of numbers"),
        ("tank", "", OWN + "def charge(options): return {'idle_ma': 1}", "`charge` must return numbers"),
        ("tank", "", OWN + "def charge(options): return {'idle_ua': options['x']}", "needs 'x'"),
        ("tank", "", OWN + "A = A\ndef charge(options): return {'idle_ua': A}", "made only of numbers"),
        ("tank", "", OWN + SAMPLING, "the entry needs `sda`, `scl` and `address`"),
        ("tank", ON_I2C, OWN + SAMPLING.replace("[[1]]", "[1]"), "a list of lists of bytes"),
        ("tank", ON_I2C, OWN + SAMPLING.replace("wait_ms", "wait"), 'has no key "wait"'),
        ("tank", ON_I2C, OWN + SAMPLING.replace("depth", "level"), 'no word for "depth"'),
        ("my-tank", "", OWN, "letters, digits or _"),
        ("tank", "", OWN + "BUS = 'I2C'", "Did you mean `i2c`"),
        ("tank", "", OWN + "OPTIONS = {'size': 3}", '"size" needs a rule like'),
        ("tank", "", OWN + "OPTIONS = {'size': {'rang': (1, 2)}}", '"size" needs a rule like'),
        ("tank", ", size = 1", OWN + "OPTIONS = {'size': {'range': (1,)}}", '"size" needs a rule like'),
        ("tank", ", sise = 1", OWN + "OPTIONS = {'size': {'default': 2}}", "Did you mean `size`"),
        ("tank", ", size = 1.5", OWN + "OPTIONS = {'size': {'default': 2}}", "must be a whole number"),
        ("tank", "", OWN + "def timing(options): return {'measuring': 1}", "Did you mean `measuring_ms`"),
        ("sensirion", "", OWN, "the firmware has its own `sensirion`"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_in_an_own_driver_is_explained(check, name, settings, source, message):
    with pytest.raises(UserError, match=f"site.toml, line 2: .*{re.escape(message)}"):
        check(f'driver = "{name}"{settings}', **{name: source})
