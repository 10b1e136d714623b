"""A name is one name, whether its accents are typed as one character or as two."""

import json
import sqlite3
from dataclasses import replace

import pytest

from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys, new_key, save_key
from hushmote.store import database
from hushmote.store.store import Store

ROOM, MACS_ROOM = "B\xfcro", "Bu\u0308ro"
HEAT, MACS_HEAT = "\xe4rger", "a\u0308rger"


def site_with(folder, text):
    (site := Site(folder)).config_file.write_text(text, encoding="utf-8")
    return site, load_config(site.config_file)


def test_site_toml_has_one_spelling_of_names_and_leaves_secrets_alone(tmp_path):
    _, config = site_with(
        tmp_path,
        f'[mqtt]\nusername = "a"\npassword = "{MACS_ROOM}"\n'
        f'[nodes."{MACS_ROOM}"]\nchannels."{HEAT}".live = 1\n'
        f'[thresholds.hot]\nnode = "{ROOM}"\nchannel = "{MACS_HEAT}"\nabove = 8',
    )
    assert [it.name for it in config.thresholds.naming(ROOM, HEAT)] == ["hot"]
    assert (list(config.nodes), config.mqtt.password) == ([ROOM], MACS_ROOM)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f'[nodes."{ROOM}"]\n[nodes."{MACS_ROOM}"]', "line 2.*there twice"),
        (f'[nodes."{ROOM}".channels.co2]\n[devices."{MACS_ROOM}"]', "line 2.*a node has this name"),
    ],
)
def test_both_spellings_are_not_two_nodes(tmp_path, text, problem):
    with pytest.raises(UserError, match=problem):
        site_with(tmp_path, text)


def test_a_key_that_was_issued_under_the_other_spelling_still_serves(tmp_path):
    site, config = site_with(tmp_path, f'[nodes."{ROOM}".channels]\nco2 = {{}}\n"{HEAT}".live = 1')
    layout = (MACS_HEAT, Kind.ANALOGUE), ("co2", Kind.ANALOGUE)
    save_key(site, replace(new_key(config.nodes[ROOM], 250, []), node=MACS_ROOM, layout=layout, units=()))
    (key,) = load_keys(site)
    found = as_read(Store.in_memory(), key, 1, config.nodes[key.node])
    assert ([each.name for each in found.config.channels], found.needs_flashing) == ([HEAT, "co2"], False)


def test_commands_take_either_spelling(tmp_path, hushmote):
    site, _ = site_with(tmp_path, f'[nodes."{ROOM}"]\nchannels."{HEAT}".live = 1')
    (file := tmp_path / "a.csv").write_text(
        f"time,node,{MACS_HEAT}\n2024-05-01,{MACS_ROOM},1", encoding="utf-8"
    )
    hushmote("import", file, "--site", tmp_path, "--timezone", "UTC")
    hushmote("provision", MACS_ROOM, tmp_path / "board", "--site", tmp_path)
    assert [key.node for key in load_keys(site)] == [ROOM]
    assert f"{ROOM},{HEAT},1" in hushmote("export", "--node", MACS_ROOM, "--site", tmp_path)
    assert hushmote("nodes", "--site", tmp_path).count("ro ") == 1


def test_an_earlier_store_is_respelled(tmp_path, monkeypatch):
    released = database.migrations()[:7]
    with monkeypatch.context() as patch:
        patch.setattr(database, "migrations", lambda: released)
        db = database.open_for_writing(path := tmp_path / "store.sqlite")
    db.execute("INSERT INTO series VALUES (1, ?, ?, 'analogue', '', 0)", (MACS_ROOM, MACS_HEAT))
    db.execute("INSERT INTO decisions VALUES (?, 'z', 'block')", (MACS_HEAT,))
    channels = json.dumps({MACS_HEAT: ["", "analogue", 0.1 + 0.2, 0]})
    db.execute("INSERT INTO devices VALUES ('mqtt:a', '', '', '', ?, 0, 'online', 0, 0)", (channels,))
    db.commit()
    db.close()
    with Store.for_writing(path) as store:
        assert len(store.series.named(ROOM, HEAT)) == 1
        assert json.loads(store.devices.all()[0].channels) == {HEAT: ["", "analogue", 0.1 + 0.2, 0, 0]}
    db = sqlite3.connect(path)
    assert db.execute("SELECT one, other FROM decisions").fetchall() == [("z", HEAT)]
    db.close()
