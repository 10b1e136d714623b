import json

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.flashing.bundle import build_bundle

SITE = """
links.bridge = {{ board = "esp32c3", serial = "/dev/ttyACM0" }}
[nodes.shed]
board = "esp32c3"
sensors.air = {{ driver = "sht4x", sda = 4, scl = 5 }}
sensors.cell = {{ driver = "adc", pin = 2, quantity = "battery" }}
channels = {{ temperature = {{}}, battery = {{}} }}
{lines}
"""


def bundle_with(folder, lines):
    site = Site(folder)
    site.config_file.write_text(SITE.format(lines=lines))
    return build_bundle(site, load_config(site.config_file), "shed")


def test_only_a_clustered_node_ships_the_code_and_makes_room_for_a_header(tmp_path):
    plain, clustered = bundle_with(tmp_path, ""), bundle_with(tmp_path, "radio.cluster = {}")
    assert (plain.frame_size, clustered.frame_size) == (250, 244)
    assert not [name for name in plain.files if "cluster" in name]
    assert "hushmote_node/core/cluster/head.mpy" in clustered.files
    options = json.loads(clustered.files["wiring.json"])["radio"]["cluster"]
    assert (options["mains"], options["battery_heads"]) == (False, False)


def test_the_batterys_channel_is_found_by_name(tmp_path):
    bundle = bundle_with(tmp_path, 'radio.cluster.charge = { channel = "battery", empty = 3.3, full = 4.1 }')
    assert json.loads(bundle.files["wiring.json"])["radio"]["cluster"]["charge"] == [0, 3300, 4100]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("radio.cluster.main = true", "line 8.*Did you mean `mains`"),
        ("radio.cluster = true", "must be a table"),
        ('radio.cluster.charge = { channel = "battery", empty = 4, full = 3 }', "above `empty`"),
        ("heartbeat_s = 60\nradio.cluster.battery_heads = true", "line 8.*at least 1200"),
    ],
)
def test_a_mistake_in_the_cluster_table_is_pointed_at(tmp_path, lines, message):
    with pytest.raises(UserError, match=message):
        bundle_with(tmp_path, lines)
