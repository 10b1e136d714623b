"""What befalls the broker and its subscribers."""

import signal
import threading
import time
from random import Random

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.faults.stage import Stage, wait_for

_BACKED_UP = 40  # messages: twice what Mosquitto sends a subscriber before it must hear back


def kill_broker(stage: Stage, chance: Random) -> None:
    """It keeps nothing, so the gateway must give it the present again."""
    stage.broker.kill()
    stage.broker.wait()
    stage.outcome.faults["kill -9 of the broker"] += 1
    time.sleep(chance.uniform(0, 2))
    published = len(stage.outcome.published)
    stage.start_broker()
    stage.await_message("status", published, "online")


def stall_broker(stage: Stage, chance: Random) -> None:
    """Half the time it then dies, with messages that it never acknowledged."""
    published = stage.outcome.published
    while True:  # until the gateway is there to feel it
        wait_for("the gateway to be online", lambda: stage.latest("status") == "online")
        began_ms, before = stage.now_ms(), len(published)
        stage.broker.send_signal(signal.SIGSTOP)
        time.sleep(chance.uniform(1, 3))
        if any(not each.acknowledged and each.topic != "status" for each in published[before:]):
            break
        stage.broker.send_signal(signal.SIGCONT)
        stage.outcome.blind.append((began_ms, stage.now_ms()))
    stage.outcome.faults["a stalled broker"] += 1
    if chance.random() < 0.5:
        kill_broker(stage, chance)
    else:
        stage.broker.send_signal(signal.SIGCONT)
    stage.outcome.blind.append((began_ms, stage.now_ms()))


def stall_subscriber(stage: Stage, chance: Random) -> None:
    """The gateway must go on, and the subscriber must get all that it missed."""
    subscribed, resumed, got = threading.Event(), threading.Event(), set[str]()

    def take(client: Client, data: None, message: MQTTMessage) -> None:
        resumed.wait()
        got.add(message.payload.decode())

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = take, lambda *_: subscribed.set()
    client.connect("127.0.0.1", stage.broker_port, keepalive=0)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        wait_for("the subscription", subscribed.is_set)
        before = len(published := stage.outcome.published)

        def missed() -> list[str]:
            return [each.payload for each in published[before:] if each.acknowledged]

        time.sleep(chance.uniform(1, 4))
        wait_for("messages past a stalled subscriber", lambda: len(missed()) > _BACKED_UP)
        stage.outcome.faults["a stalled subscriber"] += 1
        owed = set(missed())
        resumed.set()
        wait_for("a stalled subscriber to catch up", lambda: owed <= got)
    finally:
        resumed.set()
        client.disconnect()
        client.loop_stop()
