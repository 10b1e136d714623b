"""What answers on the broker's port."""

import asyncio

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.messages import Message
from hushmote.mqtt.sender import Sender
from tests.fuzz.mutator import fuzz, spoil_bytes

ACCEPTED, ACKNOWLEDGED = b"\x20\x02\0\0", b"\x40\x02\0\x02"


def test_any_answer_is_taken_or_loses_the_connection():
    async def talk(answers):
        async def broker(reader, writer):
            await reader.read(1000)
            writer.write(answers)
            writer.close()

        unforeseen = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unforeseen.append(context))
        async with await asyncio.start_server(broker, "127.0.0.1", 0) as server:
            config = MqttConfig(*server.sockets[0].getsockname(), "a", "", "", False, None, None, None)
            sender = Sender(config, Message("a/status", "offline"), lambda: None)
            try:
                await sender.open()
            finally:
                sender.close()
                assert not unforeseen
        return True

    fuzz(
        lambda answers: asyncio.run(talk(answers)),
        [ACCEPTED + ACKNOWLEDGED, b"\x20\x06\0\0\x03\x21\0\x03\x40\x03\0\x01\x87\xe0\x01\x8e"],
        spoil_bytes,
        100,
        OSError,
    )
