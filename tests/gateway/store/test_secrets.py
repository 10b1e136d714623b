import json

import pytest

from hushmote.config.driver_file import built_in_paths
from hushmote.config.driver_options import built_in_keys
from hushmote.config.wiring import RADIO_KEYS
from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store import database
from hushmote.store.audit_log import HIDDEN, concealed

NODE = "[nodes.a]\nchannels.co2 = {}\n"
SECRET = "swordfish"


@pytest.mark.parametrize(
    "text",
    [
        NODE + 'radio = { kind = "wifi", pasword = "X" }',
        NODE + 'radio.pasword = "X"',
        NODE + 'radio = { kind = "espnow", password = "X" }',
        NODE + 'radio.ssid.pasword = "X"',
        NODE + 'radio.cluster.charge.pasword = "X"',
        NODE + 'board = { kind = "esp32", pasword = "X" }',
        NODE + 'sensors.air = { driver = "bme280", pasword = "X" }',
        NODE + 'channels.light.sensor.pasword = "X"',
        '[templates.t]\n\nradio = { pasword = "X" }',
        '[templates.t]\n\nchannels.co2.pasword = "X"',
        '[templates.t]\n\nchannels.co2.calibration = [{ pasword = "X" }]',
        '[links.bridge]\n\nwifi = { ssid = "a", pasword = "X" }',
        '[links.bridge]\nserial = "/dev/null"\nboard = { pasword = "X" }',
    ],
)
def test_an_unknown_key_is_refused_wherever_it_is_without_its_value(tmp_path, text):
    (site := Site(tmp_path)).config_file.write_text(text.replace("X", SECRET))
    with pytest.raises(UserError, match="line 3") as raised:
        read_declared(site)
    assert SECRET not in str(raised.value)


def test_every_built_in_setting_but_the_password_is_logged():
    settings = {
        f"nodes.a.radio.{key}": "1" for keys in RADIO_KEYS.values() for key in keys if key != "cluster"
    }
    for driver in built_in_paths():
        settings |= {f"nodes.a.sensors.{driver}.{key}": "1" for key in built_in_keys(driver)}
        settings[f"nodes.a.sensors.{driver}.driver"] = json.dumps(driver)
    assert [path for path, text in concealed(settings).items() if HIDDEN in text] == [
        "nodes.a.radio.password"
    ]


def test_the_options_of_a_sites_own_driver_are_not_logged(tmp_path, hushmote):
    for pin in (471100, 471199):
        sensor = f'sensors.lock = {{ driver = "lock", pin = {pin}, login = "{SECRET}{pin}" }}'
        (tmp_path / "site.toml").write_text(NODE + sensor)
        hushmote("alerts", "--acknowledge", "--site", tmp_path)
    assert "nodes.a.sensors.lock.pin: (hidden) -> (hidden)" in hushmote("report", "--site", tmp_path)
    stored = (tmp_path / "store.sqlite").read_bytes()
    assert (SECRET.encode() in stored, b"4711" in stored) == (False, False)


def test_an_upgrade_leaves_no_trace_of_a_secret_that_was_logged(tmp_path, hushmote, monkeypatch):
    released = database.migrations()[:7]
    with monkeypatch.context() as patch:
        patch.setattr(database, "migrations", lambda: released)
        db = database.open_for_writing(tmp_path / "store.sqlite")
    db.execute("PRAGMA secure_delete = OFF")
    for count in (3000, 0):  # the earlier copy is left in free pages
        settings = {f"nodes.n{at}.radio.pasword": f'"{SECRET}"' for at in range(count)}
        settings |= {"nodes.a.channels.co2": "{}", "nodes.a.radio.pasword": f'"{SECRET}"'}
        db.execute("REPLACE INTO bookmarks VALUES ('settings', ?)", (json.dumps(settings),))
        db.commit()
    for setting, value in (("nodes.a.radio.pasword", f'"{SECRET}"'), ("nodes.a.period_s", "60")):
        details = json.dumps({"setting": setting, "from": None, "to": value})
        db.execute("INSERT INTO deeds VALUES (NULL, unixepoch() * 1000 - 5000, 'edit', ?)", (details,))
    db.commit()
    db.close()

    (tmp_path / "site.toml").write_text(NODE)
    hushmote("alerts", "--acknowledge", "--site", tmp_path)
    files = list(tmp_path.glob("store*"))
    assert len(files) >= 2, "the copy for the earlier release is among them"
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    printed = hushmote("report", "--json", "--site", tmp_path)
    assert (printed.count(HIDDEN), printed.count('"60"')) == (2, 1)


def test_a_calibration_is_logged_however_it_is_written():
    settings = {f"nodes.a.channels.t.calibration.{key}": "1.5" for key in ("offset", "gain")}
    assert concealed(settings) == settings
