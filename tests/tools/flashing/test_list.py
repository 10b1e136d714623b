import json
from types import SimpleNamespace

import pytest

from hushmote.config.parsing import load_config
from hushmote.ingest.files.options import ReadOptions
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote_tools.flashing import batch, ports
from hushmote_tools.flashing.node_list import declare_nodes, read_nodes
from hushmote_tools.simulator.unix_board import UnixBoard
from tests.tools.flashing.desk import HOST, PLAYBACK

TEMPLATES = f"""
[templates.room]  # the owner's remark
period_s = 1
{HOST}
{PLAYBACK}
channels.temperature = {{}}

[templates.bare]
channels.temperature = {{}}
"""


@pytest.fixture
def site(tmp_path):
    (site := Site(tmp_path)).config_file.write_text(
        "links.udp = {}\n[building]\nrooms.Hall = { nodes = 'old' }\n"
        f"{TEMPLATES}\n[nodes.old]\ntemplate = 'room'"
    )
    return site


def declare(site, text):
    (path := site.folder / "nodes.csv").write_text(text, encoding="utf-8")
    declare_nodes(site, read_nodes(path, ReadOptions(), load_config(site.config_file)), False, False)
    config = load_config(site.config_file)
    return list(config.nodes), {room.name: room.nodes for room in config.building.rooms}


@pytest.mark.parametrize(
    "text",
    [
        'name,room,template\nOld,,\na.1,Hall,room\n"b""]",Küche,room\nc,Küche,room\n',
        '\ufeffNodes\r\n\r\nTemplate;Node name;Note;Room\r\nROOM;a.1;;hall\r\n;;;\r\nroom;"b""]";x;'
        "Küche\r\nroom; c ;;KÜCHE",
    ],
)
def test_a_list_adds_its_nodes_and_rooms_once_and_leaves_the_rest_as_it_was(site, text):
    declared = (["old", "a.1", 'b"]', "c"], {"Hall": ("old", "a.1"), "Küche": ('b"]', "c")})
    assert declare(site, text) == declared
    assert TEMPLATES in (once := site.config_file.read_text())
    declare(site, text)
    assert site.config_file.read_text() == once


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,,rom", "line 2: 'rom' is no template in site.toml. Did you mean `room`?"),
        ("a,,", "line 2: 'a' needs a template"),
        ("a,,room\nA,,room", "line 3: 'a' is listed twice"),
        (",Hall,room", "line 2: this row has no name"),
        ("#REF!,,room", "a spreadsheet's error"),
        ("old,Loft,", "'old' is in 'Hall' in site.toml"),
        ("old,,bare", "without this template"),
        ("a,,room\nb,,bare", "nothing was changed"),
        ("", "has no nodes"),
    ],
)
def test_a_mistake_in_a_list_is_named_and_changes_nothing(site, hushmote, rows, complaint):
    (path := site.folder / "nodes.csv").write_text(f"name,room,template\n{rows}\n")
    before = {it: it.read_bytes() for it in site.folder.iterdir()}
    assert complaint in hushmote("flash", "--list", path, "--site", site.folder, fails=True)
    assert {it: it.read_bytes() for it in site.folder.iterdir()} == before


def test_a_list_that_excel_saved_for_windows_is_read_with_the_option_that_the_message_names(site, hushmote):
    (path := site.folder / "nodes.csv").write_bytes("name;template\nKüche;room\n".encode("cp1252"))
    command = "flash", "--list", path, "--dry-run", "--site", site.folder
    assert "--encoding cp1252" in hushmote(*command, fails=True)
    assert hushmote(*command, "--encoding", "cp1252").startswith("Küche (new")


def test_boards_are_flashed_as_they_are_plugged_in_and_none_twice(desk, hushmote, micropython, monkeypatch):
    second = UnixBoard(micropython, desk.folder.with_name("second"))
    (second.folder / "readings").write_bytes((desk.folder / "readings").read_bytes())
    second.power_on()
    desk.site.config_file.write_text(
        f'links.udp = {{ listen = "127.0.0.1", port = {desk.udp_port} }}{TEMPLATES}'
    )
    (path := desk.site.folder / "nodes.csv").write_text(
        "name,room,template\nhall,Hall,room\nloft,Loft,room\n"
    )
    command = "flash", "--list", path, "--site", desk.site.folder
    first, other = desk.board.port, str(desk.folder / "a modem that was there all along")
    # What each look at the USB ports finds: the first board is plugged in a second time by mistake.
    looks = iter([[], [], [first], [first], [], [first], [first], [first, second.port]])
    monkeypatch.setattr(batch, "SETTLING_S", 0)
    monkeypatch.setattr(
        ports,
        "comports",
        lambda: [SimpleNamespace(device=it, vid=1, description="") for it in [other, *next(looks)]],
    )
    try:
        assert "loft (new, from the template room) in Loft would be flashed" in hushmote(
            *command, "--dry-run"
        )
        assert "nodes.loft" not in desk.site.config_file.read_text()
        printed = hushmote(*command)
    finally:
        second.close()
    assert "loft is not done: this board is hall already" in printed
    keys = [json.loads((it.folder / "node/identity.json").read_text())["key"] for it in (desk, second)]
    assert sorted((it.node, it.secret) for it in load_keys(desk.site)) == [
        ("hall", keys[0]),
        ("loft", keys[1]),
    ]
    looks = iter([[]])
    assert "0 of the 2 nodes are to be flashed" in hushmote(*command)
