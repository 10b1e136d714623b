"""When silence means that a node is gone."""

from enum import StrEnum
from typing import NamedTuple


class Presence(StrEnum):
    WAITING = "waiting"  # never heard
    ONLINE = "online"
    STALE = "stale"  # not heard since the gateway was away
    OFFLINE = "offline"


class NodePresence(NamedTuple):
    node: str
    presence: Presence

    @property
    def subject(self) -> tuple[str, str]:
        return self.node, ""


def allowance_ms(heartbeat_s: int) -> int:
    """A heartbeat on a slow clock, and time for a few retries."""
    return heartbeat_s * 1060 + min(max(heartbeat_s, 5), 120) * 1000
