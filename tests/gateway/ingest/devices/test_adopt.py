import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from tests.gateway.ingest.devices.home import ID, SHED

MINE = "# my notes\n[mqtt]\n[nodes.kitchen]\nchannels.temperature = {}  # by the sink"


@pytest.fixture
def site(tmp_path):
    (site := Site(tmp_path)).config_file.write_text(MINE)
    return site


@pytest.mark.parametrize("text", [MINE, "\ufeff" + MINE.replace("\n", "\r\n") + "\r\n"])
@pytest.mark.parametrize("name", ["shed", 'Zoë\'s "shed" \\ [1].a 🌱'])
def test_adopting_leaves_what_the_owner_wrote(hushmote, site, text, name):
    site.config_file.write_bytes(text.encode())
    assert "not been seen" in hushmote("adopt", ID.lower(), name, "--key", "ab" * 16, "--site", site.folder)
    written = site.config_file.read_bytes()
    assert written.startswith(text.encode())
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    device = load_config(site.config_file).devices[ID]
    assert (device.name, device.table.text("key")) == (name, "ab" * 16)
    assert "waiting" in hushmote("nodes", "--site", site.folder)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([ID, "kitchen"], "already"),
        ([ID, "a\nb"], "control characters"),
        ([ID, "--key", "abc"], "32 hexadecimal"),
        (["bthome:A4:C1"], 'looks like "bthome:'),
        (["tasmot:pump"], "Did you mean `tasmota`"),
        (["mqtt:hushmote/live/#"], "never reads"),
        (["mqtt:a/#/b"], "looks like"),
        (["--all", "zigbee2mqtt"], "no device"),
        (["--all", "bthome", "name"], "takes no name"),
    ],
)
def test_a_mistake_changes_nothing(hushmote, site, arguments, complaint):
    assert complaint in hushmote("adopt", *arguments, "--site", site.folder, fails=True)
    assert site.config_file.read_text() == MINE


def test_devices_in_braces_are_not_broken(hushmote, site):
    site.config_file.write_text("devices = {}\n")
    hushmote("adopt", ID, "shed", "--site", site.folder)
    assert load_config(site.config_file).devices[ID].name == "shed"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{MINE}\n{SHED.replace('shed', 'kitchen')}", "line 5.*a node has this name"),
        (SHED + SHED.replace("shed", "barn").lower(), 'line 4.*adopted already, as "shed"'),
        (SHED + "timeout = 5", "Did you mean `timeout_s`"),
        (SHED + 'channels.a.from = "t"\nchannels.t = {}', 'takes "t" already'),
        ('[devices.a]\nid = "tasmota:a"', r"needs an \[mqtt\] table"),
        ('[mqtt]\ntopics = ["a#"]', "not a topic filter"),
        ('[mqtt]\ntopics = "hushmote/live/#"', "never reads"),
    ],
)
def test_an_entry_written_by_hand_is_checked(site, text, complaint):
    site.config_file.write_text(text)
    with pytest.raises(UserError, match=complaint):
        load_config(site.config_file)
