import json

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.flashing.bridge import bridge_bundle
from hushmote_tools.flashing.radios import check_radio

NODE = '[nodes.a]\nboard = "esp32c3"\nchannels.temperature = { live = 0.5, history = 0.1 }\n'
USB = '[links.bridge]\nboard = "esp32"\nserial = "/nowhere/ttyUSB0"\nchannel = 6\n'
WIFI = """[links.attic]
kind = "bridge"
board = "esp32c3"
port = 47802
tx_power_dbm = 8.5
wifi = { ssid = "Büro", password = "password", gateway = "192.0.2.1" }
"""


@pytest.fixture
def declare(tmp_path):
    def declare(text):
        site = Site(tmp_path).ensure()
        site.config_file.write_text(text, encoding="utf-8")
        return load_config(site.config_file)

    return declare


def test_an_esp32_uses_espnow_and_looks_first_on_its_bridges_channel(declare):
    config = declare(WIFI + USB + NODE)
    options = check_radio(config.nodes["a"].table, config).options
    assert options == {"kind": "espnow", "channel": 6, "listen_ms": 150, "probe_ms": 30}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (NODE, "flash-bridge"),
        (USB + NODE + 'radio = { kind = "espnow", tx_power_dbm = 30 }', "from 2 to 20"),
        (USB + NODE + 'radio = { kind = "espnow", mac = "aa:bb" }', "no such setting"),
    ],
)
def test_a_mistake_in_the_radio_is_explained(declare, text, advice):
    with pytest.raises(UserError, match=advice):
        check_radio((config := declare(text)).nodes["a"].table, config)


def test_a_wifi_bridge_is_told_its_links_port_and_gets_none_of_the_sealing(declare):
    config = declare(WIFI)
    files = bridge_bundle(config.links["attic"], config).files
    settings = json.loads(files["bridge.json"])
    assert settings["tx_power_dbm"] == 8.5
    assert [settings["wifi"][key] for key in ("ssid", "host", "port")] == ["Büro", "192.0.2.1", 47802]
    assert not [path for path in files if "sealing" in path or "aes" in path]


@pytest.mark.parametrize(
    ("text", "arguments", "advice"),
    [
        ("", [], "has no bridge. Add one"),
        (USB + WIFI, [], "Name one of them: bridge, attic"),
        (USB + WIFI, ["atic"], "Did you mean `attic`"),
        (USB.replace("esp32", "mica"), [], "needs ESP-NOW"),
        (WIFI.replace('"password",', '"short",'), [], "line 6: links.attic.wifi.password"),
    ],
)
def test_flash_bridge_explains_a_mistake_before_it_looks_for_a_board(
    declare, hushmote, tmp_path, text, arguments, advice
):
    declare(text)
    assert advice in hushmote("flash-bridge", *arguments, "--site", tmp_path, fails=True)
