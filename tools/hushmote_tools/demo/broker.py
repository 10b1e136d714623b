"""An MQTT broker inside the demo's process, so that nothing else need be installed."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hushmote.errors import UserError


class _Subscriptions(dict[str, Any]):
    """amqtt goes through these while it waits, and drops a client that connects as another subscribes."""

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.keys()))


@contextmanager
def embedded_broker(port: int) -> Iterator[None]:
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise UserError(
            "the demo needs its extra. In the project's folder, run: pip install '.[demo]'"
        ) from None
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        broker = Broker(config)
        await broker.start()
        broker._subscriptions = _Subscriptions()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield
    finally:
        with suppress(TimeoutError):  # it waits for clients that have gone, and its thread ends with us
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(2)
