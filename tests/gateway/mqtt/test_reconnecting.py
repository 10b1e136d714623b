"""The loops that connect again, against a real broker."""

import asyncio

import pytest

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.subscriber import Subscriber, stay_subscribed
from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.rigs.mosquitto import start_mosquitto


@pytest.fixture
def config(tmp_path):
    with start_mosquitto(provided("mosquitto"), tmp_path, port := free_port()) as broker:
        yield MqttConfig("127.0.0.1", port, "hushmote", "", "", False, None, None, None)
        broker.kill()


class Dropped(Subscriber):
    role, purpose, filters = "test", "testing", ("a",)

    def __init__(self):
        self.is_served = asyncio.Event()

    def receive(self, topic, payload, retained):
        pass

    async def serve(self, connection):
        self.is_served.set()
        await asyncio.sleep(0)
        raise ConnectionError


def test_a_subscription_that_is_stopped_just_as_it_is_lost_stays_stopped(config):
    """A dying broker does both at once, and the publisher connects again only once this has stopped."""

    async def stops(turns):
        subscriber = Dropped()
        task = asyncio.create_task(stay_subscribed(config, lambda: subscriber))
        await subscriber.is_served.wait()
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=2)
        return task.cancelled()

    assert [turns for turns in range(10) if not asyncio.run(stops(turns))] == []
