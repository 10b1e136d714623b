"""The daemon, as the routes see it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from hushmote.actions.context import Perform
from hushmote.config.settings import SiteConfig
from hushmote.state.present import State
from hushmote.store.store import Store

Result = TypeVar("Result")


class Read(Protocol):
    async def __call__(self, query: Callable[[Store], Result]) -> Result: ...


@dataclass(frozen=True)
class Unstored:
    """What the daemon has seen since it started, and does not store."""

    # The fields of the latest, by kind, node and channel. As JSON they take a quarter of the memory.
    derived: Mapping[tuple[str, str, str], str] = field(default_factory=dict)
    heads: Mapping[str, str] = field(default_factory=dict)  # that each node's latest frame came through
    links: Mapping[str, str] = field(default_factory=dict)  # "up", "starting", or why it is down
    broker: str = ""  # why it cannot be reached
    settings: str = ""  # why site.toml is not in force as it now stands
    heard_on: Mapping[str, str] = field(default_factory=dict)  # the link of each node's latest frame


@dataclass(frozen=True)
class Backend:
    config: Callable[[], SiteConfig]  # as it is now
    state: Callable[[], State]
    read: Read  # on a snapshot, off the event loop, which is where all work that grows belongs
    perform: Perform
    unstored: Callable[[], Unstored] = Unstored
    in_worker: Callable[..., Awaitable[Any]] = asyncio.to_thread  # a module's function, and its arguments
