"""The one loop that keeps each of the gateway's subscriptions going, on a connection of its own."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.connection import SLOW_KEEPALIVE_S, Connection, reconnecting
from hushmote.retrying import run_together

log = logging.getLogger(__name__)


class Subscriber(ABC):
    """Lasts for one connection."""

    role: str  # in its client id
    purpose: str  # for the log
    filters: Sequence[str]
    keepalive_s = SLOW_KEEPALIVE_S

    @abstractmethod
    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """On paho's thread."""

    def opened(self) -> None:  # noqa: B027
        """Before it subscribes."""

    async def serve(self, connection: Connection) -> None:  # noqa: B027
        """Runs beside the subscription."""

    def closed(self, is_lost: bool) -> None:  # noqa: B027
        """The connection was lost or never made, or else it is no longer wanted."""


async def stay_subscribed(config: MqttConfig, make: Callable[[], Subscriber]) -> None:
    backoff = reconnecting()
    while True:
        subscriber, is_lost = make(), False
        connection = Connection(config, subscriber.role, subscriber.keepalive_s)
        try:
            await connection.open()
            subscriber.opened()
            if refused := await connection.subscribe(subscriber.filters, subscriber.receive):
                log.warning("the MQTT broker does not let us read %s", ", ".join(refused))
            if len(refused) < len(subscriber.filters):
                log.info("%s over MQTT", subscriber.purpose)
            backoff.reset()
            await run_together(subscriber.serve(connection), connection.until_lost())
        except* OSError:  # the publisher says why
            is_lost = True
        finally:
            subscriber.closed(is_lost)
            connection.close()
        await backoff.wait()
