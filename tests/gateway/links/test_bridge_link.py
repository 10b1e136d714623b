"""The bridge link against a scripted bridge on a pty or a socket."""

import asyncio
import fcntl
import os
import socket
import tracemalloc
import tty
from contextlib import suppress
from random import Random

import pytest

from hushmote.config.table import read_toml
from hushmote.errors import UserError
from hushmote.links.bridge import BridgeLink, configure
from hushmote.links.bridge.session import Deduplicator
from hushmote.links.bridge.transports import Network, Usb
from hushmote_node.core import bridging
from hushmote_node.core.bridging import FRAME, HELLO, PING, READY, RECEIPT, Lines, decode_line, encode_line
from hushmote_node.core.cluster.packets import CALL
from hushmote_tools.simulator.ports import free_port

CLUSTER_PACKET = bytes([CALL]) + b"of a cluster"
MAC = b"\xf4\x12\xfa\x03\xc0\x0a"


class Port:
    def __init__(self):
        self.frames, self.ups = [], 0

    def deliver(self, frame, reply):
        self.frames.append(frame)
        reply(frame[::-1])

    def up(self):
        self.ups += 1


class Script:
    def __init__(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.link, self.port = BridgeLink(Usb(os.ttyname(self.slave)), 6), Port()
        self._lines, self._heard = Lines(), []

    async def start(self):
        self.task = asyncio.create_task(self.link.run(self.port))
        assert await self.hear(PING) == b"\x06"

    async def say(self, data):
        while data:
            with suppress(BlockingIOError):
                data = data[os.write(self.master, data) :]
            await asyncio.sleep(0)

    async def hear(self, kind):
        while True:
            with suppress(BlockingIOError):
                self._heard += map(decode_line, self._lines.feed(os.read(self.master, 4096)))
            while self._heard:
                if (message := self._heard.pop(0))[0] == kind:
                    return message[1]
            await asyncio.sleep(0.001)

    async def failure(self):
        with pytest.raises(ExceptionGroup) as caught:
            await self.task
        return str(caught.value.exceptions[0])


@pytest.fixture
def script():
    script = Script()
    yield script
    os.close(script.master)
    os.close(script.slave)


def test_the_largest_frame_and_receipt_pass_between_boot_messages_and_other_products_packets(script):
    frame = b"\x10" + bytes(range(249))

    async def talk():
        await script.start()
        await script.say(
            b"ets Jul 29 2019\r\nrst:0x1 (POWERON_RESET)\r\n\xff\xfe" + encode_line(READY, b"\x06")
        )
        await script.say(encode_line(FRAME, MAC + b"a lamp's remote") + encode_line(FRAME, MAC))
        await script.say(encode_line(FRAME, MAC + frame) * 2 + encode_line(FRAME, MAC + CLUSTER_PACKET))
        assert await script.hear(RECEIPT) == MAC + frame[::-1]
        await script.hear(RECEIPT)

    asyncio.run(talk())
    assert (script.port.frames, script.port.ups) == ([frame, CLUSTER_PACKET], 1)


def test_a_silent_board_is_reported_with_its_last_words_and_its_port_is_let_go(script, monkeypatch):
    monkeypatch.setattr(bridging, "PING_MS", 100)

    async def talk():
        await script.start()
        await script.say(b"Traceback:\r\nImportError: no module named 'espnow'\x1b[2J\r\n")
        return await script.failure()

    message = asyncio.run(talk())
    assert "no bridge answers" in message
    assert "no module named 'espnow'" in message
    assert message.isprintable()
    assert script.port.ups == 0
    fcntl.flock(script.slave, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_router_on_a_channel_that_nodes_cannot_use_is_reported(script):
    async def talk():
        await script.start()
        await script.say(encode_line(READY, bytes([13])))
        return await script.failure()

    assert "channel 13" in asyncio.run(talk())


def test_a_flood_from_a_bridge_that_reads_nothing_takes_bounded_memory(script):
    chance, count = Random(1), 0

    def deliver(frame, reply):
        nonlocal count
        count += 1
        reply(frame)

    async def talk():
        script.port.deliver = deliver
        await script.start()
        for _ in range(200):
            await script.say(b"x" * 20_000 + encode_line(READY, b"\x06"))
            await script.say(
                b"".join(encode_line(FRAME, MAC + b"\x10" + chance.randbytes(249)) for _ in range(100))
            )
        while count < 20_000:
            await asyncio.sleep(0.01)
        return tracemalloc.get_traced_memory()[1]

    tracemalloc.start()
    try:
        assert asyncio.run(talk()) < 3_000_000  # of 11 MB that came
    finally:
        tracemalloc.stop()


def test_over_ip_a_receipt_goes_to_where_its_frame_came_from():
    async def talk():
        loop, port = asyncio.get_running_loop(), free_port()
        task = asyncio.create_task(BridgeLink(Network("127.0.0.1", port)).run(Port()))
        await asyncio.sleep(0)
        with socket.socket(type=socket.SOCK_DGRAM) as bridge, socket.socket(type=socket.SOCK_DGRAM) as other:
            for sock, line in ((other, encode_line(HELLO)), (bridge, encode_line(FRAME, MAC + b"\x10ip"))):
                sock.setblocking(False)
                sock.sendto(line, ("127.0.0.1", port))
            heard = [decode_line((await loop.sock_recv(sock, 500)).strip()) for sock in (other, bridge)]
        with pytest.raises(UserError, match="a `port` of its own"):
            await BridgeLink(Network("127.0.0.1", port)).run(Port())
        task.cancel()
        return heard

    assert asyncio.run(talk()) == [(PING, b"\x00"), (RECEIPT, MAC + b"pi\x10")]


def test_over_ip_no_stranger_speaks_for_a_bridge_that_answers(monkeypatch):
    monkeypatch.setattr(bridging, "PING_MS", 600_000)

    async def talk():
        loop, number, port = asyncio.get_running_loop(), free_port(), Port()
        task = asyncio.create_task(BridgeLink(Network("127.0.0.1", number)).run(port))
        await asyncio.sleep(0)

        async def ask(sock, *lines):
            sock.setblocking(False)
            for line in lines:
                sock.sendto(line, ("127.0.0.1", number))
            heard = asyncio.create_task(loop.sock_recv(sock, 500))
            await asyncio.wait([task, heard], return_when=asyncio.FIRST_COMPLETED)
            return not task.done() and decode_line(heard.result().strip())[0]

        wrong_channel, hello = encode_line(READY, bytes([13])), encode_line(HELLO)
        with socket.socket(type=socket.SOCK_DGRAM) as bridge, socket.socket(type=socket.SOCK_DGRAM) as other:
            assert await ask(bridge, encode_line(READY, b"\x06"), hello) == PING
            for _ in range(100):  # more than the queue holds, each of which would wait for an answer
                assert await ask(other, wrong_channel, b"rubbish", hello) == PING
            assert await ask(other, encode_line(FRAME, MAC + b"\x10true")) == RECEIPT
            assert not await ask(other, wrong_channel)
        return str(task.exception().exceptions[0])

    assert "channel 13" in asyncio.run(talk())


def test_a_missing_port_says_what_to_do(tmp_path):
    with pytest.raises(UserError, match="Plug the bridge in"):
        asyncio.run(BridgeLink(Usb(str(tmp_path / "gone")), 1).run(Port()))


def test_a_copy_is_an_echo_at_once_and_a_replay_later():
    echoes = Deduplicator()
    assert [echoes.is_echo(b"frame", at_s) for at_s in (100, 100.01, 104, 106)] == [False, True, True, False]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "needs one of serial"),
        ('port = "/dev/ttyUSB0"', "needs one of serial"),
        ('serial = "/dev/x"\nwifi = {}', "needs one of serial"),
        ('serial = "/dev/x"\nchannel = 13', "line 2: channel: must be from 1 to 11"),
        ('serial = "/dev/x"\nchanel = 6', "Did you mean `channel`"),
        ("wifi = {}\nchannel = 6", "router's channel"),
        ('wifi = {}\nlisten = "pi.local"', "IPv4"),
    ],
)
def test_a_mistake_in_the_link_is_explained(tmp_path, text, advice):
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(UserError, match=advice):
        configure(read_toml(path))
