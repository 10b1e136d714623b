"""What an action may work on."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.site.folder import Site

if TYPE_CHECKING:  # a command that only calls an action has no need to load it
    from hushmote.ingest.pipeline import Pipeline


class Command(Protocol):
    def __call__(self, kind: str, name: str, /, link: str = "", **arguments: Any) -> Awaitable[Any]:
        """Gives a command to the running link of a kind. `link` names it, where there are several."""


def no_links(kind: str, name: str, /, link: str = "", **arguments: Any) -> NoReturn:
    raise UserError(f"this needs the {kind} link, and no gateway is running. Start one with `hushmote run`.")


@dataclass(frozen=True)
class Context:
    """An action that waits for a link may be a coroutine. The gateway goes on meanwhile."""

    site: Site
    pipeline: "Pipeline"
    reload: Callable[[], SiteConfig]  # puts site.toml and the keys into effect, or raises UserError
    command: Command = no_links
    # On a thread, it reads the files so that `reload` need not hold up the gateway to do so.
    read: Callable[[], object] = lambda: None
