"""The context that every action is given, and the types by which actions are called."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypedDict, TypeVar

from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.times import wall_clock_ms

if TYPE_CHECKING:  # a command that only calls an action has no need to load it
    from hushmote.ingest.pipeline import Pipeline


class Pairing(TypedDict):
    left_s: float  # until the network closes
    devices: list[dict[str, Any]]  # that have joined


@dataclass(frozen=True)
class Health:
    problems: list[str]
    parts: dict[str, str]  # what is wrong with each link and server, or nothing if it is up
    nodes: dict[str, int]  # how many have each presence
    frames: dict[str, int]  # by node, as are the next two
    readings: dict[str, int]
    heard_s: dict[str, float]
    refused: dict[str, int]  # frames, by the reason
    store_bytes: int
    free_bytes: int
    clock_synchronised: bool

    @property
    def up(self) -> dict[str, bool]:
        return {name: not problem for name, problem in self.parts.items()}


class RunningGateway(Protocol):
    """What only the daemon can do."""

    async def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]: ...

    async def pair(self, link: str, seconds: int | None) -> Pairing: ...

    def health(self) -> Health: ...

    def derived(self, kind: str) -> list[tuple[str, str, str]]: ...

    def now_ms(self) -> int: ...


@dataclass(frozen=True)
class Context:
    """The gateway goes on whenever an action waits, as for a link."""

    site: Site
    pipeline: "Pipeline"
    reload: Callable[[], SiteConfig]  # puts site.toml and the keys into effect, or raises UserError
    gateway: RunningGateway | None = None
    # On a thread, it reads the files so that `reload` need not hold up the gateway to do so.
    read: Callable[[], object] = lambda: None

    def now_ms(self) -> int:
        return self.gateway.now_ms() if self.gateway else wall_clock_ms()

    def running(self, needed: str = "the gateway") -> RunningGateway:
        if not self.gateway:
            raise UserError(f"this needs {needed}, and no gateway is running. Start one with `hushmote run`.")
        return self.gateway


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Action = Callable[Concatenate[Context, Arguments], Awaitable[Result]]


class Perform(Protocol):
    """Calls an action within the gateway."""

    async def __call__(
        self, action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result: ...
