"""Memory that survives power loss, as the core sees it, and the names it keeps there."""

IDENTITY = "identity.json"  # address, key and frame size
COUNTERS = "counters"
SETTINGS = "settings"
TIMERS = "timers"  # how long channels have been past their thresholds
PAGE_PREFIX = "page-"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Flash(Protocol):
        def read(self, name: str, start: int = 0, size: int | None = None) -> bytes: ...

        def write(self, name: str, *pieces: bytes) -> None:
            """All or nothing, whenever the power fails."""

        def remove(self, name: str) -> None: ...

        def names(self) -> list[str]: ...
