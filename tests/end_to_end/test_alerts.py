"""The daemon, Mosquitto and Apprise, with webhooks on loopback."""

import asyncio
import json

import pytest

from hushmote.alerts import engine
from hushmote.daemon.config_loader import ConfigLoader
from hushmote.daemon.gateway import Gateway
from hushmote.store.store import Store
from tests.end_to_end.rig import Rig, until
from tests.gateway.alerts.hook import Hook

SHED = """
[devices.shed]
id = "mqtt:garden/shed"
[thresholds.frost]
channel = "temperature"
below = 3
"""
OFFICE = """
[nodes."Büro a/b+#{{1}}"]
channels.temperature = {}
channels.door = { kind = "binary" }
[building]
rooms."Büro" = { storey = 1 }
"""


def test_an_alert_gets_past_a_failure_a_kill_and_a_notifier_that_hangs(tmp_path, hushmote):
    with Rig(tmp_path) as rig, Hook(500) as hook, Hook(None) as hung, Hook(500) as ping:
        alerts = f'[alerts]\nnotify = ["{hung.url}?rto=900", "{hook.url}"]\nping = "http://{ping.address}"\n'
        rig.declare(f"{SHED}{alerts}ping_s = 1")
        rig.start_broker()
        subscriber, gateway = rig.subscribe(), rig.start_gateway()
        rig.logged("listening for other makers' sensors")
        subscriber.client.publish("garden/shed", '{"temperature": 1}')
        until(lambda: subscriber.payloads("event/notifier_down") and subscriber.payloads("event/ping_down"))
        until(lambda: hung.asked and '"alerts":["shed' in "".join(subscriber.payloads("node_alerts/shed")))
        assert "threshold" in [it["event_type"] for it in subscriber.objects("node_event/shed")]
        assert "hunter2" not in rig.log.read_text() + str(subscriber.messages)

        gateway.kill()
        gateway.wait()
        rig.start_gateway()
        rig.logged("notifier 2 (json) failed")
        rig.logged("the outgoing ping failed")
        hook.status = ping.status = 200
        until(lambda: subscriber.payloads("event/notifier_up") and subscriber.payloads("event/ping_up"))
        assert [it["title"] for it in hook.taken] == ["Hushmote site: shed temperature is below 3 (frost)"]
        assert hushmote("alerts", "--acknowledge", "--site", rig.site.folder) == "Acknowledged alert 1.\n"
        (alert,) = json.loads(hushmote("alerts", "--json", "--site", rig.site.folder))
        assert alert["acknowledged"]
        assert not alert["ended"]


def announcements(subscriber):
    found = {}
    for _, topic, payload in list(subscriber.messages):
        if topic.endswith("/config"):
            found.setdefault(topic, []).append(payload and json.loads(payload))
    return found


def test_two_gateways_announce_apart_answer_a_birth_and_withdraw_what_has_gone(tmp_path):
    with Rig(tmp_path / "one") as rig, Rig(tmp_path / "two") as other:
        rig.declare(OFFICE + SHED)
        other.declare(OFFICE, f'host = "127.0.0.1"\nport = {rig.mqtt_port}\nprefix = "hushmote-2"')
        rig.start_broker()
        subscriber, gateway = rig.subscribe(), rig.start_gateway()
        other.start_gateway()
        until(lambda: len(announcements(subscriber)) == 5)
        first = {topic: each[0] for topic, each in announcements(subscriber).items()}
        ids = [it["unique_id"] for each in first.values() for it in each["components"].values()]
        assert len(set(ids)) == len(ids)
        ours = {it["device"]["name"]: topic for topic, it in first.items() if '"hushmote/' in json.dumps(it)}
        office, shed = ours["Büro a/b+#{{1}}"], ours["shed"]
        assert first[office]["device"]["suggested_area"] == "Büro"
        entities = {it["name"]: it for it in first[office]["components"].values()}
        assert entities["Temperature"]["state_topic"] == "hushmote/live/Büro a%2Fb%2B%23{{1}}/temperature"
        assert [entities[name]["device_class"] for name in ("Temperature", "Door")] == ["temperature", "door"]
        assert entities["Temperature in an hour"]["enabled_by_default"] is False

        subscriber.client.publish("homeassistant/status", "online")
        until(lambda: all(len(each) == 2 for each in announcements(subscriber).values()))
        rig.logged("listening for other makers' sensors")
        subscriber.client.publish("garden/shed", '{"temperature": 9}')
        until(lambda: len(announcements(subscriber)[shed]) == 3)
        names = [it["name"] for it in announcements(subscriber)[shed][-1]["components"].values()]
        assert names == ["Presence", "Alert", "Event", "Temperature in an hour"]

        gateway.terminate()
        gateway.wait()
        rig.declare(OFFICE.replace("channels.door", "# "))
        rig.start_gateway()
        until(lambda: not announcements(subscriber)[shed][-1])
        farewell, last = (each["components"] for each in announcements(subscriber)[office][-2:])
        assert [it for key, it in farewell.items() if key not in last] == [
            {"platform": "binary_sensor"},
            {"platform": "sensor"},
        ]
        assert sum(not each[-1] for each in announcements(subscriber).values()) == 1


def test_a_broker_or_link_that_stays_down_is_told_and_so_is_the_last_notifiers_removal(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_GRACE_MS", 200)

    async def told(hook, words):
        async with asyncio.timeout(120):
            while not any(words in f"{it['title']} {it['message']}" for it in hook.taken):
                await asyncio.sleep(0.05)

    async def scenario(rig, hook, store):
        loader = ConfigLoader(rig.site)
        async with asyncio.TaskGroup() as tasks:
            gateway = Gateway(rig.site, store, loader, tasks)
            gateway.start(loader.read(), None)
            await told(hook, "no MQTT broker")
            await told(hook, "link stick is down")
            rig.start_broker()
            while {it.name for it in gateway.driver.pipeline.alerts.in_force} != {"link stick"}:
                await asyncio.sleep(0.05)
            rig.declare(SHED)
            await told(hook, "nobody is told of alerts any more")
            gateway.driver.close()
            raise EOFError

    with Rig(tmp_path) as rig, Hook() as hook, Store.for_writing(rig.site.store_file) as store:
        link = f'[links.stick]\nkind = "bridge"\nserial = "{tmp_path}/unplugged"\n'
        rig.declare(f'{SHED}{link}[alerts]\nnotify = ["{hook.url}"]')
        with pytest.RaisesGroup(EOFError):
            asyncio.run(scenario(rig, hook, store))
