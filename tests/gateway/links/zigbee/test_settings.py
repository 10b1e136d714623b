"""The link's table in site.toml, and a node's `radio`."""

import asyncio
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.links import zigbee
from hushmote.links.registry import configure_links
from hushmote_tools.flashing.radios import check_radio

LINK = '[links.zigbee]\nserial = "/dev/ttyUSB0"\n'
SECOND = '[links."up.stairs"]\nkind = "zigbee"\nserial = "/dev/ttyUSB1"\n'


def load(folder, text):
    (folder / "site.toml").write_text(text)
    return load_config(folder / "site.toml")


def plan(folder, radio, links=LINK, formed=("zigbee", "up%2Estairs")):
    for number, name in enumerate(formed):
        (folder / "links" / name).mkdir(parents=True)
        (folder / "links" / name / "pan_id").write_text(f"{number + 1:016x}\n")
    node = (
        f'[nodes.a]\nboard = "esp32c3"\nradio = {{ kind = "xbee", {radio} }}\nchannels.temperature = {{}}\n'
    )
    config = load(folder, links + node)
    return check_radio(config.nodes["a"].table, config)


def test_a_node_gets_66_byte_frames_and_its_links_network(tmp_path):
    radio = plan(tmp_path, 'tx = 4, rx = 5, sleep_pin = 6, link = "up.stairs"', LINK + SECOND)
    assert (radio.frame_size, radio.options["pan_id"]) == (66, "0000000000000002")
    assert radio.pins == {4: "output", 5: "input", 6: "output"}


@pytest.mark.parametrize(
    ("radio", "options", "message"),
    [
        ("tx = 4, rx = 5", {}, "flattens a battery"),
        ("router = true, sleep_pin = 6", {}, "never sleeps"),
        ("tx = 4, rx = 5, sleep_pin = 5", {}, "another job"),
        ("tx = 4, sleep_pin = 5", {}, "`rx` is missing"),
        ("router = true, baud = 14400", {}, "must be one of"),
        ("router = true", {"links": ""}, "Add .links.zigbee."),
        ("router = true", {"links": LINK + SECOND}, "several"),
        ("router = true", {"formed": ()}, "no network yet"),
    ],
)
def test_a_radio_that_could_not_work_is_refused(tmp_path, radio, options, message):
    with pytest.raises(UserError, match=message):
        plan(tmp_path, radio, **options)


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, zigbee.LIBRARIES["xbee"].package, None)
    with pytest.raises(UserError, match=r"line 1.*pip install 'hushmote\[zigbee\]'"):
        configure_links(load(tmp_path, LINK))


def test_reading_the_settings_does_not_load_zigpy(tmp_path):
    load(tmp_path, LINK)
    code = (
        "import pathlib, sys, hushmote.config.parsing as p, hushmote.links.registry as r;"
        "r.configure_links(p.load_config(pathlib.Path('site.toml'))); print('zigpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"


def test_a_flow_control_that_the_stick_cannot_have_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"line 3.*flow_control"):
        configure_links(load(tmp_path, LINK + 'flow_control = "software"'))


def test_a_z_stack_stick_gets_its_flow_control_and_sends_receipts_from_digis_endpoint(tmp_path):
    """With real zigpy-znp, as far as it goes without a stick."""
    from zigpy_znp.zigbee.application import ControllerApplication

    from hushmote.links.zigbee import coordinator, frames

    link = zigbee.configure(load(tmp_path, LINK + 'radio = "znp"\nflow_control = "hardware"').links["zigbee"])

    async def registered():
        app = ControllerApplication(coordinator._config(link, tmp_path / "zigpy.sqlite"))
        app._version_rsp = SimpleNamespace(CodeRevision=20240710)
        itself = app.add_device(app.state.node_info.ieee, 0)

        async def add_endpoint(descriptor):
            endpoint = itself.add_endpoint(descriptor.endpoint)
            endpoint.profile_id = descriptor.profile
            for cluster in descriptor.input_clusters:
                endpoint.add_input_cluster(cluster)

        app.add_endpoint = add_endpoint
        await app.register_endpoints()
        return app

    app = asyncio.run(registered())
    assert app.config["device"]["flow_control"] == "hardware"
    assert app._find_endpoint(frames.ENDPOINT, frames.PROFILE, frames.CLUSTER) == frames.ENDPOINT
    assert app._find_endpoint(1, 0x0104, 0x0402) == 1, "other makers' sensors are asked as before"
