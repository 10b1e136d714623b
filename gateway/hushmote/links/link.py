"""The interface between the daemon and a link."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, runtime_checkable

from hushmote.actions.context import Pairing
from hushmote.config.table import Table
from hushmote.ingest.devices.observation import Observation

Reply = Callable[[bytes], None]


class Port(Protocol):
    """The daemon, as a link sees it."""

    @property
    def folder(self) -> Path:
        """Private, for the link's own state. It is made when first asked for."""

    def deliver(self, frame: bytes, reply: Reply) -> None:
        """`reply` is called shortly after with the receipt, if the frame earns one."""

    def observe(self, observation: Observation) -> None:
        """Another maker's sensor was heard, adopted or not. A repeat of a message is no observation."""

    def adopted(self, device_id: str) -> Table | None:
        """The device's entry in site.toml as it is now."""

    def up(self, *kinds: str) -> None:
        """The link is listening, also to these kinds of device, whose messages are lost while it is down."""


class Link(Protocol):
    """A frozen dataclass of its settings, so that a reload can tell whether it has changed."""

    async def run(self, port: Port) -> None:
        """Runs until it is cancelled. If it raises, it is run again after a pause."""


@runtime_checkable
class Pairs(Protocol):
    async def pair(self, seconds: int | None) -> Pairing:
        """Called only while the link is up, and cancelled if it goes down."""
