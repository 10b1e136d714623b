import pytest

from hushmote.config.settings import SiteConfig
from hushmote.config.table import read_toml
from hushmote.errors import UserError
from hushmote_tools.flashing.radios import check_radio
from tests.firmware.boards.bench import LIGHT, Bench

WIFI = 'kind = "wifi", ssid = "home", password = "password", gateway = "192.168.1.10"'


@pytest.fixture
def radio(tmp_path):
    def check(settings, board="esp32", links="[links.udp]"):
        line = f"radio = {{ {settings} }}" if settings else ""
        (tmp_path / "site.toml").write_text(f'[node]\nboard = "{board}"\n{line}\n{links}\n')
        top = read_toml(tmp_path / "site.toml")
        return check_radio(top.table("node"), SiteConfig({}, None, dict(top.tables("links"))))

    return check


@pytest.mark.parametrize(
    "settings",
    [WIFI, WIFI + ', address = "192.168.1.50/24", tx_power_dbm = 8.5', 'kind = "uart", tx = 4, rx = 5'],
)
def test_the_firmware_reaches_the_gateway_with_the_options_that_it_is_given(radio, settings):
    assert Bench("esp32", LIGHT, radio=radio(settings).options).run(20_000).gateway.frames


def test_the_port_is_that_of_the_sites_link(radio):
    assert radio(WIFI, links='[links.lan]\nkind = "udp"\nport = 5000').options["port"] == 5000


def test_a_bench_board_needs_no_radio_named(radio):
    assert [radio("", board).options["kind"] for board in ("host", "qemu")] == ["udp", "uart"]


def test_a_slow_line_listens_longer_and_claims_its_pins(radio):
    plan = radio('kind = "uart", baud = 9600, frame_size = 66, tx = 4, rx = 5', "mica")
    assert (plan.options["listen_ms"], plan.frame_size, plan.pins) == (387, 66, {4: "output", 5: "input"})


def test_a_uart_claims_its_default_pins_too(radio):
    assert radio('kind = "uart", uart = 2').pins == {17: "output", 16: "input"}


def test_a_plan_does_not_show_the_password(radio):
    assert "password" not in repr(radio(WIFI))


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        ('kind = "espnow"', {"board": "pico_w"}, "no espnow radio. Use wifi"),
        (WIFI, {"board": "mica"}, "no wifi radio. Use uart"),
        (WIFI, {"links": ""}, r"Add \[links.udp\]"),
        (WIFI, {"links": '[links.udp]\n[links.b]\nkind = "udp"\nport = 1'}, "several UDP links"),
        (WIFI.replace("192.168.1.10", "pi.local"), {}, "line 3.*must be an IPv4 address"),
        (WIFI.replace("192.168.1.10", "127.0.0.1"), {}, "on the Wi-Fi network"),
        (WIFI.replace('"password"', '"short"'), {}, "8 to 64"),
        (WIFI.replace("home", "é" * 17), {}, "1 to 32 bytes"),
        (WIFI + ", tx_power_dbm = 30", {}, "from 2 to 20"),
        (WIFI + ', address = "192.168.1.50"', {}, "network's size"),
        (WIFI + ', address = "192.168.1.10/24"', {}, "one of its own"),
        (WIFI + ', address = "10.0.0.5/24"', {}, "`router` is missing"),
        (WIFI + ', address = "10.0.0.5/24", router = "10.0.1.1"', {}, "in the node's network"),
        ('kind = "uart", tx = 4', {}, "`rx` is missing"),
        ('kind = "uart", tx = 4, rx = 4', {}, "another pin"),
        ('kind = "uart"', {}, "would take GPIO 10, which belongs to the flash memory. Give `tx`"),
        ('kind = "uart", uart = 0, tx = 4, rx = 5', {}, "must be 1 or 2"),
        ('kind = "uart", uart = 2, tx = 4, rx = 5', {"board": "esp32c3"}, "must be 1"),
        ('kind = "wi-fi"', {}, "Did you mean `wifi`"),
    ],
)
def test_a_mistake_is_named(radio, settings, more, message):
    with pytest.raises(UserError, match=message):
        radio(settings, **more)
