"""Requests to the real daemon, over MQTT, HTTP and the control socket."""

import json

import pytest

from hushmote.actions.building import relate
from hushmote.daemon.session import session
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import Rig, until
from tests.gateway.web.client import Client

SITE = """
[nodes.hall]
period_s = 1
heartbeat_s = 30
channels.temperature = {}
[profiles.devices."a/b+#"]
[profiles.devices.early]
[profiles.devices.phone]
[profiles.devices.visitor]
owner = "ben"
"""
AS_JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("ask")) as rig:
        rig.http_port = free_port()
        rig.declare(f"[http]\nport = {rig.http_port}\n{SITE}")
        rig.broker, rig.mqtt = rig.start_broker(), rig.subscribe()
        rig.mqtt.client.publish("hushmote/ask/early", "weather", qos=1, retain=True).wait_for_publish()
        rig.start_gateway()
        rig.start_node("hall", {"temperature": [21.0] * 3000})
        rig.logged("HTTP is at"), rig.logged("taking requests")
        until(lambda: "live" in [each["status"] for each in rig.mqtt.objects("live/hall/temperature")])
        yield rig
        assert "Traceback" not in rig.log.read_text()


def over_mqtt(rig, level, payload):
    before = len(rig.mqtt.objects(f"answer/{level}"))
    rig.mqtt.client.publish(f"hushmote/ask/{level}", payload, qos=1)
    return until(lambda: rig.mqtt.objects(f"answer/{level}")[before:])[0]


def over_http(rig, **fields):
    return Client(rig.http_port).ask("POST", "/api/ask", json.dumps(fields), AS_JSON)


def test_all_three_ways_give_the_same_answer(rig, hushmote):
    answers = [
        over_mqtt(rig, "phone", "weather"),
        over_http(rig, requester="phone", need="weather").json,
        json.loads(hushmote("ask", "phone", "weather", "--json", "--site", rig.site.folder)),
    ]
    assert [each | {"time": ""} for each in answers] == [answers[0] | {"time": ""}] * 3
    (reading,) = answers[0]["devices"][0]["readings"]
    assert (reading["value"], reading["status"], answers[0]["status"]["word"]) == (21, "live", "mild")


def test_a_retained_request_is_not_answered(rig):
    assert over_mqtt(rig, "early", '{"need": "co", "id": "later"}')["id"] == "later"
    assert len(rig.mqtt.objects("answer/early")) == 1


def test_a_name_stays_one_level_of_our_own_topics(rig):
    assert over_mqtt(rig, "a%2Fb%2B%23", "temperature")["requester"] == "a/b+#"
    assert all(topic.startswith(("hushmote/", "homeassistant/device/")) for _, topic, _ in rig.mqtt.messages)


def test_a_bad_request_gets_its_reason(rig):
    answer = over_mqtt(rig, "visitor", '{"need": "weather", "requester": "phone", "id": 4}')
    assert answer == {"id": 4, "error": "over MQTT the topic names the requester. Leave `requester` out"}
    assert "limit of 1000 bytes" in over_mqtt(rig, "phone", "x" * 100_000)["error"]
    assert 'no device "nobody"' in over_http(rig, requester="nobody", need="co").refusal(400)


def test_a_stranger_is_answered_only_while_the_owner_accepts_it(rig):
    for verdict, count in (("rejected", 0), ("accepted", 1), ("forgotten", 0)):
        with session(rig.site) as call:
            call(relate, one="visitor", other="hall", verdict=verdict)
        assert len(over_mqtt(rig, "visitor", "weather")["devices"]) == count


def test_requests_are_taken_again_when_the_broker_returns(rig):
    rig.broker.terminate(), rig.broker.wait()
    rig.start_broker()
    until(lambda: rig.log.read_text().count("taking requests") == 2)
    rig.mqtt = rig.subscribe()
    assert over_mqtt(rig, "phone", "temperature")["service"] == "temperature"
