import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.cli import main
from hushmote_tools.flashing.procedure import Request, flash
from hushmote_tools.flashing.wiring import check_wiring

NODE = """[links.udp]
[nodes.meter]
board = "esp32c3"
radio = {{ kind = "wifi", ssid = "home", password = "swordfish", gateway = "192.168.1.10" }}
channels.water = {{ {channel}, unit = "{unit}" }}
sensors.water = {{ pin = 2, {sensor} }}
"""
SCALED = [
    ('kind = "counter"', 'driver = "pulses", per_pulse = 10'),
    ("live = 1", 'driver = "adc", quantity = "water", scale = 400'),
]


@pytest.mark.parametrize(("channel", "sensor"), SCALED)
def test_flashing_again_after_a_change_of_unit_asks_which_unit_the_scale_leads_to(tmp_path, channel, sensor):
    site = Site(tmp_path / "site").ensure()

    def declare(unit, more=""):
        site.config_file.write_text(NODE.format(channel=channel, unit=unit, sensor=sensor + more), "utf-8")

    def refusal():
        with pytest.raises((UserError, FileNotFoundError)) as raised:
            flash(site, Request("meter", image=tmp_path / "absent.bin"), print)
        return str(raised.value)

    declare("L")
    assert main(["provision", "meter", str(tmp_path / "board"), "--site", str(site.folder)]) == 0
    assert "absent.bin" in refusal(), "which is checked next"
    declare("m³")
    assert "line 6: nodes.meter.sensors.water: it was flashed to read water in L" in refusal()
    declare("m³", ', unit = "L"')
    assert "absent.bin" in refusal()
    config = load_config(site.config_file)
    assert check_wiring(site, config, config.nodes["meter"]).units == ("L",)
