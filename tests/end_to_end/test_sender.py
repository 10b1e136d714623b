import asyncio
import signal
import socket
from random import Random

import pytest

from hushmote.config.parsing import load_config
from hushmote.mqtt import sender as sending
from hushmote.mqtt.messages import Message
from hushmote.mqtt.sender import Sender
from hushmote_tools.demo.broker import embedded_broker
from tests.end_to_end.rig import until

WILL = Message("hushmote/status", "offline", True)


def new_sender(rig, on_room=lambda: None):
    rig.declare()
    return Sender(load_config(rig.site.config_file).mqtt, WILL, on_room)


def test_messages_of_any_size_arrive_whole_and_in_order_and_then_the_will(rig):
    rig.start_broker()
    subscriber, chance = rig.subscribe(), Random(1)
    sizes = [0, *range(100, 130), *range(16_355, 16_385), 2_100_000]  # where a length takes another byte
    messages = [Message("hushmote/kü %2F", chance.choice("ab") * size + "°" * (size % 2)) for size in sizes]

    async def publish():
        sender = new_sender(rig)
        await sender.open()
        await sender.send(messages)
        sender.close()

    asyncio.run(publish())
    until(lambda: subscriber.payloads("status"))
    assert [each[1:] for each in subscriber.messages] == [each[:2] for each in (*messages, WILL)]


def test_more_messages_than_there_are_ids_all_get_through_a_full_window(rig):
    rig.start_broker()
    left = [Message("hushmote/count", str(number), True) for number in range(70_000)]

    async def publish():
        def fill():
            part, left[: sender.room] = left[: sender.room], []
            sender.write(part)
            if not left:
                written.set()

        sender, written = new_sender(rig, fill), asyncio.Event()
        await sender.open()
        fill()
        await written.wait()
        await sender.send([Message("hushmote/other", "")])
        sender.close()

    asyncio.run(publish())
    subscriber = rig.subscribe()
    assert until(lambda: subscriber.payloads("count")) == ["69999"]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_quiet_connection_lasts_until_the_broker_dies_or_hangs(rig, monkeypatch, fate):
    broker = rig.start_broker()

    monkeypatch.setattr(sending, "KEEPALIVE_S", 1 if fate == signal.SIGSTOP else 600)

    async def watch():
        sender = new_sender(rig)
        await sender.open()
        watching = asyncio.create_task(sender.until_lost())
        sender.write([Message("hushmote/unwatched", "")])
        await asyncio.sleep(0.1)
        assert not watching.done()
        broker.send_signal(fate)
        with pytest.raises(ConnectionError if fate == signal.SIGKILL else TimeoutError):
            await watching
        sender.close()

    asyncio.run(watch())


def test_a_server_of_another_kind_is_named_as_such(rig):
    async def dial(server):
        opening = asyncio.create_task(new_sender(rig).open())
        peer, _ = await asyncio.get_running_loop().sock_accept(server)
        with peer, pytest.raises(ConnectionError, match="not an MQTT broker"):  # noqa: PT012
            peer.send(b"HTTP/1.1 400 Bad Request\r\n")
            await opening

    with socket.create_server(("127.0.0.1", rig.mqtt_port)) as server:
        server.setblocking(False)
        asyncio.run(dial(server))


def test_a_brokers_limit_is_kept_and_no_other_answer_counts_as_an_acknowledgement(rig, monkeypatch):
    monkeypatch.setattr(sending, "KEEPALIVE_S", 1)
    ids, unanswered, peers = [], [], []

    async def broker(reader, writer):
        """Takes 3 at once, answers pings, and acknowledges only when the test says so."""
        peers.append(writer)
        while head := await reader.read(2):
            body = await reader.readexactly(head[1])
            if head[0] == 0x10:
                writer.write(b"\x20\x06\0\0\x03\x21\0\x03")
            elif head[0] == 0xC0:
                writer.write(b"\xd0\0")
            else:
                ids.append(body[3:5])
                unanswered.append(body[3:5])

    async def acknowledge(*places):
        await asyncio.sleep(0.05)
        assert len(unanswered) <= 3
        for place in places:
            peers[0].write(b"\x40\x02" + unanswered.pop(place))
        await asyncio.sleep(0.05)

    async def publish():
        async with await asyncio.start_server(broker, "127.0.0.1", rig.mqtt_port):
            await (sender := new_sender(rig)).open()
            pinging = asyncio.create_task(sender.until_lost())
            sent = asyncio.create_task(sender.send([Message("t", "")] * 5))
            await asyncio.sleep(0.6)
            await acknowledge(2, 1)
            await acknowledge(2, 1)
            assert (len(set(ids)), sent.done(), pinging.done()) == (5, False, False)
            await acknowledge(0)
            await sent
            pinging.cancel()
            sender.close()

    asyncio.run(publish())


def test_a_broker_that_speaks_only_mqtt_3_is_published_to(rig):
    rig.declare()
    with embedded_broker(rig.mqtt_port):
        subscriber = rig.subscribe()
        rig.start_gateway()
        assert until(lambda: subscriber.payloads("status")) == ["online"]
