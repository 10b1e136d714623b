"""Which nodes get a sampler, and what `flash` and `replay` say of it."""

import json
from random import Random

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_node.core.settings import MAX_COUNTS
from hushmote_node.sampler.scale import Scale
from hushmote_node.sensors import bh1750, sht4x
from hushmote_tools.flashing.wiring import check_wiring
from tests.firmware.sensors.bench import Bench
from tests.tools.sampler.room import AIR, LIGHT

DOORS = "".join(
    f'sensors.d{pin} = {{ driver = "contact", pin = {pin} }}\nchannels.d{pin}.kind = "binary"\n'
    for pin in (4, 5)
)


def battery_life(folder, board, entry):
    site = Site(folder)
    site.config_file.write_text(f'[links.bridge]\nserial = "bridge"\n[nodes.a]\nboard = {board}\n{entry}')
    config = load_config(site.config_file)
    return check_wiring(site, config, config.nodes["a"]).battery_life(config.nodes["a"])


def test_flash_gives_the_current_its_largest_part_and_the_life(tmp_path):
    said = battery_life(tmp_path, '"esp32s3"', AIR)
    assert said.startswith("The ULP coprocessor samples")
    assert "38.7 µA (wakes 21.9, sleep 14.5, radio 2.1" in said
    assert "7.4 years from 2,500 mAh" in said


@pytest.mark.parametrize(
    ("kind", "entry", "why"),
    [
        ("esp32c3", AIR.replace("13", "4").replace("14", "5"), "only the ESP32 and the ESP32-S3"),
        ("esp32", AIR.replace("13", "21"), "drives only GPIO 0, 2, 4"),
        ("esp32s3", AIR.replace("sht4x", "bme280"), "cannot read sensor `air`"),
        ("esp32s3", AIR.replace("sda", "powered_by = 7, sda"), "cannot power sensor `air`"),
        ("esp32s3", AIR + LIGHT.replace("13", "4").replace("14", "5"), "not on one I²C bus"),
        ("esp32s3", AIR + DOORS, "only one switch"),
        ("esp32s3", AIR + 'sensors.v = { driver = "adc", pin = 3 }\nchannels.voltage = {}', "For a battery"),
        ("esp32s3", "period_s = 4\n" + AIR, "periods of 5 to 1200 s"),
    ],
)
def test_a_node_that_keeps_the_cpu_loop_is_told_why(tmp_path, kind, entry, why):
    assert why in battery_life(tmp_path, f'"{kind}"', entry).splitlines()[0]
    with pytest.raises(UserError, match=f'sleep = "sampler" is not possible: .*{why}'):
        battery_life(tmp_path, f'{{ kind = "{kind}", sleep = "sampler" }}', entry)


@pytest.mark.parametrize(
    ("driver", "quantity"), [(sht4x, "temperature"), (sht4x, "humidity"), (bh1750, "light")]
)
def test_a_window_holds_exactly_the_words_whose_counts_it_holds(driver, quantity):
    chance, sensor = Random(1), driver.create(Bench(), {"sda": 4, "scl": 5, "address": 1, "exposure": 31})
    for decimals in (0, 2, 3):
        scale = Scale(sensor, quantity, decimals, [])
        ends = [scale.counts(word) for word in scale.valid_words()]
        for _ in range(100):
            low = chance.choice((ends[0], ends[1], chance.randint(*ends))) + chance.randint(-50, 5)
            high = chance.choice((low, low + 100, MAX_COUNTS))
            first, size = scale.window(low, high)
            for word in {(edge + step) % 65536 for edge in (0, first, first + size) for step in (-1, 0)}:
                counts = scale.counts(word)
                is_left_out = (first, size, word) == (65535, 65535, 65534)  # no size can hold all words
                is_wanted = counts is not None and low <= counts <= high and not is_left_out
                assert ((word - first) % 65536 < size) == is_wanted


def test_replay_counts_every_start_of_the_cpu(tmp_path, hushmote):
    rows = [f"2027-03-01T{n // 120:02}:{n // 2 % 60:02}:{n % 2 * 30:02}Z,a,21" for n in range(600)]
    (trace := tmp_path / "room.csv").write_text("\n".join(["time,node,temperature", *rows]))
    on_c3, on_s3 = (
        json.loads(hushmote("replay", trace, "--board", it, "--json")) for it in ("esp32c3", "esp32s3")
    )
    assert on_c3["wakes"] >= 600
    assert 5 <= on_s3["wakes"] <= 12
    assert "cannot read sensor `bme280`" in hushmote(
        "replay", trace, "--board", "esp32", "--sensor", "bme280"
    )
    assert 'gives "temperature"' in hushmote(
        "replay", trace, "--board", "esp32", "--sensor", "bh1750", fails=True
    )
    assert "--board" in hushmote("replay", trace, "--sensor", "sht4x", fails=True)
