"""Answers on PREFIX/answer/REQUESTER what is asked on PREFIX/ask/REQUESTER.

The name is in the topic, so that a broker's access list can tie it to a login. A request cannot say where
its answer goes. Like the listener, this has a connection of its own, so a flood holds up no live value.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from queue import Full, Queue
from typing import Any
from urllib.parse import unquote

from hushmote.building.requests.request import MAX_BYTES, fields_in, id_in
from hushmote.config.mqtt import MqttConfig
from hushmote.errors import UserError
from hushmote.mqtt.connection import Connection
from hushmote.mqtt.messages import answer_message
from hushmote.mqtt.subscriber import Subscriber, stay_subscribed
from hushmote.names import name_problem

log = logging.getLogger(__name__)

_MOST_WAITING = 1000  # more are dropped

Ask = Callable[[Mapping[str, Any]], Awaitable[dict[str, Any]]]


async def serve_requests(config: MqttConfig, ask: Ask) -> None:
    await stay_subscribed(config, lambda: _Inbox(config.prefix, ask))


async def _answer(requester: str, payload: bytes, ask: Ask) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    try:
        fields = fields_in(payload)
        if fields.setdefault("requester", requester) != requester:
            raise UserError("over MQTT the topic names the requester. Leave `requester` out")
        return await ask(fields)
    except UserError as problem:
        return {"id": id_in(fields), "error": str(problem)}
    except Exception:  # it costs this request, never a reading
        log.exception("a request from %s failed", requester)
        return {"id": id_in(fields), "error": "the gateway could not answer. Its log says why."}


class _Inbox(Subscriber):
    role, purpose = "requests", "taking requests"

    def __init__(self, prefix: str, ask: Ask) -> None:
        self.filters = [f"{prefix}/ask/+"]
        self._prefix = prefix
        self._ask = ask
        self._loop = asyncio.get_running_loop()
        self._waiting: Queue[tuple[str, bytes]] = Queue(_MOST_WAITING)
        self._count = asyncio.Semaphore(0)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """On paho's thread. What is retained was asked at some other time, and an empty message clears it."""
        requester = unquote(topic.rpartition("/")[2])
        if payload and not retained and not name_problem(requester):
            with suppress(Full, RuntimeError):  # or the loop has just closed
                self._waiting.put_nowait((requester, payload[: MAX_BYTES + 1]))
                self._loop.call_soon_threadsafe(self._count.release)

    async def serve(self, connection: Connection) -> None:
        while await self._count.acquire():
            requester, payload = self._waiting.get_nowait()
            fields = await _answer(requester, payload, self._ask)
            await connection.reply(answer_message(self._prefix, requester, fields))
