"""A threshold's own MQTT messages, from site.toml to the outbox."""

import time

from hushmote.ingest.devices.observation import Reading
from hushmote.store.alerts import Alerts
from tests.gateway.ingest.devices.home import ID, SHED, Home
from tests.rigs.outbox import drain_events

OTHER = ID.replace("03", "04")
SITE = f'[mqtt]\n{SHED}[devices.loft]\nid = "{OTHER}"\n[building.rooms."Hall #1"]\nnodes = ["shed"]\n'
FAN = """
[thresholds.stuffy]
channel = "co2"
above = 1000
publish = { topic = "zigbee2mqtt/fan/set", begin = { state = "ON" }, end = "OFF" }
"""
ON = '{"state": "ON"}'


def breathe(home, ppm, device=ID):
    home.hear(device, co2=Reading(ppm, "ppm"))
    home.wait(1)


def published(home, field="payload"):
    home.wait(0)
    return [getattr(it, field) for it in drain_events(home.store) if not it.topic.startswith("hushmote/")]


def test_a_fan_runs_while_any_node_wants_it_through_restarts_and_edits(tmp_path):
    home = Home(tmp_path, SITE + FAN)
    for ppm, device, payloads in [(1200, ID, [ON]), (1200, OTHER, []), (500, ID, []), (500, OTHER, ["OFF"])]:
        breathe(home, ppm, device)
        home.restart()
        assert published(home) == payloads
    breathe(home, 1200)
    assert published(home) == [ON]
    home.declare(SITE + FAN.replace("1000", "1100"))
    assert published(home) == []
    home.file.write_text(SITE)
    home.restart()
    assert published(home) == ["OFF"]


def test_a_plug_gets_each_pulse_but_after_an_outage_only_the_last(tmp_path, monkeypatch):
    home = Home(tmp_path, SITE + FAN)
    monkeypatch.setattr(time, "time", lambda: home.now_ms / 1000)
    for away_s, payloads in [(0, [ON, "OFF"] * 2), (600, ["OFF"])]:
        for ppm in (1200, 500) * 2:
            breathe(home, ppm)
        home.wait(away_s)
        assert published(home) == payloads


def test_a_topic_can_name_the_room_and_a_node_in_none_is_noticed(tmp_path):
    home = Home(tmp_path, SITE + FAN.replace("/fan/", "/{room} {node}/"))
    breathe(home, 1200)
    breathe(home, 1200, OTHER)
    assert published(home, "topic") == ["zigbee2mqtt/Hall %231 shed/set"]
    assert "loft is in no room" in home.store.table(Alerts).open()[0].message


def test_after_a_restore_each_plug_is_told_how_it_should_stand(tmp_path):
    home = Home(tmp_path, SITE + FAN)
    for ppm, payload in [(500, "OFF"), (1200, ON)]:
        breathe(home, ppm)
        published(home)
        home.store.note_replacement(home.now_ms)
        home.restart(in_doubt=True)
        assert published(home) == [payload]
        home.restart()
        assert published(home) == []
