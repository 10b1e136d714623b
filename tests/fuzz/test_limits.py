"""Input that would take time or memory out of all proportion. Limits of one part are tested beside it."""

import asyncio
import json
import tomllib
import tracemalloc
from types import SimpleNamespace

import pytest

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.payloads import Received, Unreadable
from hushmote.adapters.tasmota import Tasmota
from hushmote.adapters.zigbee2mqtt import Zigbee2Mqtt
from hushmote.building.turtle import read_statements
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.mqtt.listener import Listener
from tests.end_to_end.rig import Rig, until
from tests.gateway.ingest.devices.home import Home
from tests.gateway.ingest.devices.makers import entry, numeric


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * 8_000_001, "limit of 8 MB"),
        ("a." * 1_000_000 + "a = 1", "32 levels"),
        ("a = " + "[" * 32 + "]" * 32, "32 levels"),
        ("a = " + "[" * 1_000_000, "32 levels"),
        ("a = " + "9" * 5000, "hundreds of digits"),
        ("a = [0x" + "f" * 5000 + "]", "hundreds of digits"),
        (f'mqtt.username = "{"é" * 32_768}"', "65,535 bytes"),
    ],
    ids=range(7),
)
def test_toml_past_a_limit_is_refused(tmp_path, text, cause):
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_config(path)


def test_a_mistake_among_5000_nodes_is_found_by_reading_the_file_twice_at_most(tmp_path, monkeypatch):
    names = "".join(f'  "n{number}",  # [\n' for number in range(5000))
    nodes = "".join(f'[nodes.n{number}]\nchannels.temperature.unit = """°C"""\n' for number in range(5000))
    text = f"[models]\nindependent = [\n{names}]\n{nodes}period_s = 0\n"
    (path := tmp_path / "site.toml").write_text(text)
    read, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda part: read.append(len(part)) or loads(part))
    with pytest.raises(UserError, match=r"line 15004: nodes\.n4999\.period_s"):
        load_config(path)
    assert sum(read) <= 2 * len(text)


def test_a_long_prefix_cannot_swell_a_building(tmp_path):
    statements = "".join(f"p:{number} p:a p:b .\n" for number in range(100_000))
    (path := tmp_path / "house.ttl").write_text(f"@prefix p: <urn:{'a' * 1_000_000}> .\n{statements}")
    with pytest.raises(UserError, match="60 million characters"):
        read_statements([path])


LONG = "k" * 30_000


@pytest.mark.parametrize(
    ("adapter", "topic", "fields", "problem"),
    [
        (AnyTopic([], [("a", "")]), "a", {LONG: [1] * 2000}, ""),
        (AnyTopic([], [("a", "")]), "a", [1] * 2001, "limit of 2,000 values"),
        (Tasmota(), "tele/a/SENSOR", {LONG: [1] * 2000}, ""),
        (
            Zigbee2Mqtt("z", None),
            "z/bridge/devices",
            [entry(1, "a", [numeric(LONG, type="composite", features=list(map(numeric, range(3000))))])],
            "",
        ),
    ],
)
def test_a_long_key_over_many_values_takes_little_memory(adapter, topic, fields, problem):
    message = Received(topic, json.dumps(fields).encode(), False, 0)
    tracemalloc.start()
    try:
        (observation,) = adapter.read(message)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000  # each name in full would make 60 MB
    finally:
        tracemalloc.stop()
    assert problem in observation.problem
    assert len(observation.readings) <= 2000


@pytest.mark.parametrize(
    ("piece", "count", "cause"), [(b"{},", 2_000_001, "4,000,000"), (b" ", 32_000_001, "32,000 kB")]
)
def test_a_list_of_devices_past_a_limit_is_not_read(piece, count, cause):
    with pytest.raises(Unreadable, match=cause):
        list(Zigbee2Mqtt("z", None).read(Received("z/bridge/devices", b"[" + piece * count, False, 0)))


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_too_long_a_topic_is_passed_over(rig):
    rig.declare('[devices.garden]\nid = "mqtt:garden/#"')
    heard = []
    sink = SimpleNamespace(observe=heard.append, lose_touch=len, regain_touch=len)
    rig.start_broker()
    client = rig.subscribe().client
    client.publish(f"garden/{'a' * 994}", "1", qos=1, retain=True).wait_for_publish()
    client.publish(f"garden/{'a' * 993}", "2", qos=1, retain=True).wait_for_publish()

    async def listen():
        task = asyncio.create_task(Listener.of(load_config(rig.site.config_file)).run(sink))
        await asyncio.to_thread(until, lambda: heard)
        client.publish("garden/last", "3")
        await asyncio.to_thread(until, lambda: "last" in heard[-1].readings)
        task.cancel()

    asyncio.run(listen())
    assert [reading.value for each in heard for reading in each.readings.values()] == [2, 3]


def test_the_largest_float_is_a_failed_reading_and_a_64_bit_count_is_not(tmp_path):
    home = Home(tmp_path)
    for value in (2.0**64, 3.4e38):
        home.hear(temperature=value)
        home.wait(60)
    assert home.values() == [2.0**64, "gap:no_reading"]
