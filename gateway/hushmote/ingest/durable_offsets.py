"""How much of each boot's history would outlast a power cut. A node may forget only that much."""

from hushmote.store.boards import BootRow

Pending = dict[int, int]


class DurableOffsets:
    """Expects the store to have been synced when it is made."""

    def __init__(self) -> None:
        self._safe: dict[int, int] = {}
        self._pending: Pending = {}

    def marks(self, boot: BootRow, held_before: int) -> tuple[int, int]:
        """(held, safe) for a receipt."""
        safe = self._safe.setdefault(boot.id, held_before)
        if boot.held > safe:
            self._pending[boot.id] = boot.held
        return boot.held, min(safe, boot.held)

    def pending(self) -> Pending:
        """Take this after a commit, sync the store, and then give it to `synced`."""
        return dict(self._pending)

    def synced(self, pending: Pending) -> None:
        self._safe.update(pending)
        for boot, held in pending.items():
            if self._pending.get(boot) == held:
                del self._pending[boot]
