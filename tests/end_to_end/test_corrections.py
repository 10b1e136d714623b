"""Corrections in a running gateway, with a real broker and a node on MicroPython."""

import json

from hushmote import open_site
from hushmote.store.alerts import Alerts
from hushmote.store.store import Store
from tests.end_to_end.rig import until

SITE = """
[nodes.fridge]
period_s = 1
channels.temperature = { live = 0.5 }
[devices.well]
id = "mqtt:garden/well"
[thresholds.warm]
node = "fridge"
channel = "temperature"
above = 8
[home_assistant]
devices = ["well"]
"""


def announced(subscriber):
    """Home Assistant's devices as they were last announced: each one's topic and entities, by name."""
    last = {topic: payload for _, topic, payload in list(subscriber.messages) if topic.endswith("/config")}
    found = {topic: json.loads(payload) for topic, payload in last.items() if payload}
    return {
        it["device"]["name"]: (topic, [each.get("unique_id") for each in it["components"].values()])
        for topic, it in found.items()
    }


def test_what_is_renamed_stays_live_with_its_alerts_and_entities_until_it_is_deleted(rig, hushmote):
    def alerts():
        with Store.for_reading(rig.site.store_file) as store:
            return [(it.id, it.node, it.ended_ms, it.times) for it in store.table(Alerts).open()]

    def live(topic):
        return [json.loads(it) for it in subscriber.payloads(f"live/{topic}") if it]

    rig.declare(SITE)
    rig.start_broker()
    subscriber = rig.subscribe()
    rig.start_gateway()
    rig.start_node("fridge", {"temperature": [12.0] * 600})
    until(lambda: subscriber.client.publish("garden/well", "3") and live("well/well") and alerts())
    until(lambda: len(announced(subscriber).get("well", ("", []))[1]) > 3)
    entities, ((number, *_),) = announced(subscriber), alerts()

    for old, new in (("fridge", "vaccines"), ("well", "pump")):
        hushmote("rename", old, new, "--site", rig.site.folder)
        assert until(lambda new=new: announced(subscriber).get(new)) == entities[old]
        until(lambda old=old: subscriber.payloads(f"node/{old}")[-1] == "")
        assert subscriber.payloads(f"node/{new}") == ["online"]
    assert [(it["status"], it["value"]) for it in live("vaccines/temperature")] == [("live", 12)]
    assert subscriber.payloads("live/fridge/temperature")[-1] == ""
    subscriber.client.publish("garden/well", "4")
    until(lambda: [it["value"] for it in live("pump/well")][-1] == 4)
    assert alerts() == [(number, "vaccines", None, 1)]

    # A live channel starts again after its history has gone, and a deleted node is withdrawn.
    assert "Deleted" in hushmote("delete", "pump", "well", "--yes", "--site", rig.site.folder)
    subscriber.client.publish("garden/well", "5")
    site = open_site(rig.site.folder)
    until(lambda: "pump" in {each.node for each in site.series()})
    assert site.history("pump", "well").value.tolist() == [5]
    site.delete("vaccines")
    until(lambda: "vaccines" not in announced(subscriber))
    assert subscriber.payloads("live/vaccines/temperature")[-1] == ""
    assert list(site.state().sources) == ["pump"]
    assert "Traceback" not in rig.log.read_text()
