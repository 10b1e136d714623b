"""Remote maintenance: error reports and updates over the air."""

import gc

from .core.notes import CRASH, ERROR, FAULT, RESET, ROLLBACK, SAMPLER, UPDATE
from .error_log import ERRORS, ErrorLog, describe, essentials, reset_cause
from .slots import FIRST_SLOT, SLOTS, end_trial, read_state, write_state
from .slots import Restart as Restart

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .core.flash import Flash
    from .core.receipt import Receipt
    from .core.reporter import Reporter
    from .ota_update import OtaUpdate

_AROUND_A_NOTE = 40
_HOUR_MS = 3_600_000
_REMEMBERED_FAULTS = 16


class Maintenance:
    def __init__(
        self, reporter: "Reporter", flash: "Flash", slot: str | None, feed_watchdog: "Callable[[], None]"
    ) -> None:
        """A node without a slot was not started by the loader, and takes no updates."""
        self._feed_watchdog = feed_watchdog
        self._reporter = reporter
        self._flash = flash
        self._slot = slot
        self._update: OtaUpdate | None = None
        self._looked_for_trial = self._fetching = False
        self._untold = True  # until flash has been looked at, which waits until the radio is on anyway
        self._telling = False
        self._faults: dict[str, int] = {}  # when each last went to the log

    def woke(self, now_ms: int, cold: bool) -> None:
        if not cold:
            return
        if reset_cause() == "watchdog":
            self._log(RESET, now_ms, "hung, and was reset by the watchdog")
        state = read_state(self._flash)
        if self._slot and state["slot"] != self._slot:  # the loader went back, but could not write that down
            state.pop("left", None)
            state["slot"], state["why"] = self._slot, state.get("why", "not stored")
        if "why" in state and "logged" not in state:
            trace = state.pop("trace", "")
            self._log(ROLLBACK, now_ms, "went back: " + (essentials(trace) if trace else state["why"]))
            state["logged"] = True
            write_state(self._flash, state)
        if "left" in state:
            self._reporter.due_ms = now_ms

    def contacted(self, now_ms: int, receipt: "Receipt | None") -> bool:
        """Is an update being fetched? Raises Restart when the other slot is to run."""
        offered = receipt is not None and UPDATE in receipt.sections
        if self._slot and not self._update:
            on_trial = not self._looked_for_trial and "left" in read_state(self._flash)
            self._looked_for_trial = True
            if on_trial or offered:
                from .ota_update import OtaUpdate  # seldom needed, so not worth its memory until then

                self._update = OtaUpdate(self._reporter, self._flash, self._slot, self._feed_watchdog)
        fetching = bool(self._update and self._update.contacted(now_ms, receipt))
        if (offered or self._fetching) and not fetching:  # a download that failed has logged why
            self._untold = True
        self._fetching = fetching
        if receipt and self._untold:
            progress = receipt.sections.get(ERROR)
            ignored, self._telling = self._telling and not progress, False
            if not ignored:  # or else a gateway that does not answer pieces would be sent them without end
                self._tell(now_ms, progress)
        return fetching

    def error(self, now_ms: int, text: str) -> None:
        """A sensor's fault. It may be given at every sample."""
        if now_ms - self._faults.get(text, -_HOUR_MS) < _HOUR_MS:
            return
        if len(self._faults) >= _REMEMBERED_FAULTS:
            self._faults.clear()
        self._faults[text] = now_ms
        self._log(FAULT, now_ms, text)

    def sampler(self, now_ms: int, problem: str) -> None:
        """Why the ULP has failed, or "" once it works again."""
        self._log(SAMPLER, now_ms, problem)

    def _log(self, kind: int, now_ms: int, text: str) -> None:
        if ErrorLog(self._flash).add(kind, self._reporter.backlog.tail.boot, now_ms, text):
            self._tell(now_ms, None)

    def _tell(self, now_ms: int, progress: bytes | None) -> None:
        reporter = self._reporter
        piece = ErrorLog(self._flash).piece(progress, reporter.frame_size - _AROUND_A_NOTE)
        self._untold = piece is not None
        if piece and UPDATE not in reporter.notes:  # a small frame has room for one note
            reporter.note(now_ms, ERROR, piece)
            self._telling = True


def record_crash(flash: "Flash", exception: BaseException) -> None:
    """Never raises: the board must get to its reset. Firmware on trial does not get another start."""
    try:
        gc.collect()
        end_trial(flash, "crashed")
        cause = reset_cause()
        text = describe(exception) + (" (after %s)" % cause if cause else "")
        ErrorLog(flash).add_for_next_boot(CRASH, text)
    except Exception:
        pass


def fresh_files() -> dict[str, bytes]:
    """What flashing writes beside the node's identity, once the firmware is in FIRST_SLOT."""
    return {SLOTS: b'{"slot": "%s"}' % FIRST_SLOT.encode(), ERRORS: b"\0"}
