import pytest

from hushmote.config.settings import ChannelConfig, Kind
from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.site.folder import Site

GOOD = """[mqtt]
host = "broker.local"
[links.udp]
port = 47800
[templates.room]
period_s = 60
channels.temperature = { live = 1 }
[nodes.kitchen]
template = "room"
heartbeat_s = 600
channels.temperature.history = 0.25
channels.door = { kind = "binary" }
"""


def declared(folder, text):
    (folder / "site.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_declared(Site(folder))


def test_a_node_is_laid_over_its_template(tmp_path):
    node = declared(tmp_path, GOOD).config.nodes["kitchen"]
    assert (node.period_s, node.heartbeat_s) == (60, 600)
    assert node.channels == (
        ChannelConfig("door", Kind.BINARY),
        ChannelConfig("temperature", Kind.ANALOGUE, "°C", 1, 0.25),
    )


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert (
        declared(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n")).config.nodes
        == declared(tmp_path, GOOD).config.nodes
    )


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("period_s = 60", "period = 60", 6, "Did you mean `period_s`?"),
        ("period_s = 60", "period_s = 0", 6, "from 1 to 3600"),
        ("period_s = 60", 'period_s = "60"', 6, "a whole number"),
        ("period_s = 60", "period_s = true", 6, "a whole number"),
        ("period_s = 60", "period_s = [\n1,\n2]", 6, "a whole number"),
        ("heartbeat_s = 600", "heartbeat_s = 10", 10, "from 60 to"),
        ("live = 1", "live = -1", 7, "from 0 up"),
        ("live = 1", "live = nan", 7, "finite"),
        ("live = 1", "live = 0,5", 7, "not valid TOML"),
        ("period_s = 60", "period_s =\xa060", 6, "no-break space"),
        ('"room"', "“room”", 9, "left double quotation mark"),
        ("history = 0.25", "history = 0", 11, "needs `decimals`"),
        ("history = 0.25", "history = 1e-12", 11, "too fine"),
        ('template = "room"', 'template = "Room"', 9, "Did you mean `room`?"),
        ('kind = "binary"', 'kind = "analog"', 12, "Did you mean `analogue`?"),
        ('kind = "binary"', 'kind = "binary", live = 1', 12, "no such setting"),
        ('kind = "binary"', "", 12, "give `live`"),
        ("[nodes.kitchen]", '[nodes."a\\nb"]', 8, "control characters"),
        ("[mqtt]", "[MQTT]", 1, "Did you mean `mqtt`?"),
        ("broker.local", "mqtt://broker.local:1883", 2, "just a name"),
        ('host = "broker.local"', 'ca_file = "absent.pem"', 2, "there is no file"),
        ('host = "broker.local"', 'prefix = "a/#"', 2, "without + or #"),
        ("port = 47800", 'listen = "everywhere"', 4, "IP addresses"),
        ("[links.udp]", "[links.roof]", 3, "`kind` is missing"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, right, wrong, line, cause):
    with pytest.raises(UserError, match=rf"site\.toml.*line {line}\b") as raised:
        declared(tmp_path, GOOD.replace(right, wrong))
    assert cause in str(raised.value)


def test_another_encoding_is_named_with_its_line(tmp_path):
    with pytest.raises(UserError, match=r"line 8: this is not UTF-8"):
        declared(tmp_path, GOOD.replace("kitchen", '"Küche"').encode("cp1252"))


def test_usual_bounds_are_converted_to_another_unit_or_else_not_applied(tmp_path):
    (channel,) = (
        declared(tmp_path, '[nodes.a]\nchannels.pressure = { unit = "Pa" }').config.nodes["a"].channels
    )
    assert (channel.live, channel.history) == (100, 20)
    with pytest.raises(UserError, match="give `live`"):
        declared(tmp_path, '[nodes.a]\nchannels.pressure = { unit = "counts" }')


def test_a_new_site_is_valid_and_private(tmp_path, hushmote):
    hushmote("init", tmp_path / "site")
    assert "a site already" in hushmote("init", tmp_path / "site", fails=True)
    with (tmp_path / "site/site.toml").open("a") as file:
        file.write('[nodes.hall]\ntemplate = "room"\n')
    hushmote("provision", "hall", tmp_path / "board", "--site", tmp_path / "site")
    assert "waiting" in hushmote("nodes", "--site", tmp_path / "site")
    secrets = [path for path in tmp_path.rglob("*") if path.name != "lock"]
    assert len(secrets) >= 9
    assert not any(path.stat().st_mode & 0o077 for path in secrets)


def test_two_spellings_of_one_accent_do_not_make_two_nodes(tmp_path):
    twins = "".join(f'[nodes."{name}"]\ntemplate = "room"\n' for name in ("B\xfcro", "Bu\u0308ro"))
    with pytest.raises(UserError, match=r"line 15: .* there twice"):
        declared(tmp_path, GOOD + twins)


def test_a_complaint_lists_only_the_first_of_many_names(tmp_path):
    templates = "".join(f"[templates.t{number}]\n" for number in range(500))
    with pytest.raises(UserError, match=r"Known here: t0, t1, .*, t24 and 475 more\.$"):
        declared(tmp_path, f'{templates}[nodes.hall]\ntemplate = "cellar"')
