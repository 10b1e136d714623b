"""An update as the node goes through it: an offer, a download, a trial, and the outcome.

The gateway offers an image in every receipt until it hears the outcome. So nothing here has to
outlast a sleep: the next offer starts it all again, from what is in flash.
"""

import binascii

from .core import notes
from .core.retry import QUICK_TRIES
from .error_log import ErrorLog, describe
from .ota_download import OtaDownload, sweep
from .slots import Restart, end_trial, read_state, spare, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .core.flash import Flash
    from .core.receipt import Receipt
    from .core.reporter import Reporter

# New firmware is kept if it is answered after PROOF_MS, by when it has sampled, slept and woken.
PROOF_MS = 120_000
TRIAL_MS = 900_000
_STARTS = 399  # in the loader's coin: three cold starts, and some wakes from deep sleep after the third
_HISTORY_TURN = 16  # of so many frames, one has no note, since the longest record needs all of a small frame

_STAGES = {
    "crashed": notes.CRASHED,
    "hung": notes.HUNG,
    "restarting": notes.RESTARTING,
    "unheard": notes.UNHEARD,
    "not stored": notes.NOT_STORED,
}


class OtaUpdate:
    def __init__(
        self, reporter: "Reporter", flash: "Flash", slot: str, feed_watchdog: "Callable[[], None]"
    ) -> None:
        self._feed_watchdog = feed_watchdog
        self._reporter = reporter
        self._flash = flash
        self._slot = slot
        self._state = read_state(flash)
        self._fetch: OtaDownload | None = None
        self._missed = self._pieces = 0

    def on_trial(self) -> bool:
        return "left" in self._state

    def contacted(self, now_ms: int, receipt: "Receipt | None") -> bool:
        """Is a download going on?"""
        if self.on_trial():
            self._judge(now_ms, receipt is not None)
        offer = receipt.sections.get(notes.UPDATE) if receipt else None
        name, index_size = notes.read_offer(offer) if offer else (b"", 0)
        if offer and _text(name) == self._state.get("image"):
            self._reporter.note(now_ms, notes.UPDATE, notes.progress(name, self._stage()))
            return False
        if self.on_trial():  # the spare slot is the way back
            return False
        fetch = self._fetch
        try:
            if offer and not (fetch and fetch.name == name):
                fetch = self._fetch = None  # frees its memory first
                fetch = self._fetch = OtaDownload(
                    name, index_size, self._slot, spare(self._slot), self._feed_watchdog
                )
            if not fetch:
                return False
            name = fetch.name
            going = fetch.done or self._download(fetch, now_ms, receipt)
            if not fetch.done:
                return going
            self._reporter.spill()
            write_state(self._flash, {"slot": spare(self._slot), "image": _text(name), "left": _STARTS})
        except (OSError, ValueError, EOFError, MemoryError) as error:
            self._give_up(name, now_ms, error)
            return False
        raise Restart

    def _download(self, fetch: OtaDownload, now_ms: int, receipt: "Receipt | None") -> bool:
        reporter = self._reporter
        if not receipt:
            self._missed += 1
            if self._missed >= QUICK_TRIES:  # the node backs off now, and may sleep
                fetch.keep()
            return self._missed < QUICK_TRIES
        self._missed = 0
        piece = receipt.sections.get(notes.UPDATE_PIECE)
        if piece:
            fetch.take(piece)  # a receipt answers one frame only, so this is the piece that was asked for
            self._pieces += 1
            reporter.channels.frames_today -= 1  # the daily budget is for readings
            if self._pieces % _HISTORY_TURN == 0 and reporter.backlog.unsent:
                reporter.due_ms = now_ms
                return True
        elif notes.UPDATE not in receipt.sections:  # cancelled, or put off
            fetch.keep()
            self._fetch = None
            reporter.notes.pop(notes.UPDATE, None)
            return False
        reporter.note(now_ms, notes.UPDATE, notes.progress(fetch.name, notes.FETCHING, fetch.offset))
        return True

    def _give_up(self, name: bytes, now_ms: int, error: Exception) -> None:
        self._fetch = None
        try:
            sweep(spare(self._slot), lambda path: False)  # history needs the room more
        except OSError:
            pass
        self._state = {"slot": self._slot, "image": _text(name), "why": "not stored", "logged": True}
        write_state(self._flash, self._state)
        text = "could not store an update: " + describe(error)
        ErrorLog(self._flash).add(notes.ROLLBACK, self._reporter.backlog.tail.boot, now_ms, text)
        self._reporter.note(now_ms, notes.UPDATE, notes.progress(name, notes.NOT_STORED))

    def _judge(self, now_ms: int, answered: bool) -> None:
        """A trial begins with a boot, so the node's time is its age."""
        reporter = self._reporter
        if answered and now_ms >= PROOF_MS:
            kept = {"slot": self._slot, "image": self._state["image"]}
            write_state(self._flash, kept)
            self._state = kept
        elif now_ms >= TRIAL_MS:
            try:
                end_trial(self._flash, "unheard")
            finally:  # a loader that cannot write goes back too
                raise Restart
        else:
            reporter.due_ms = min(reporter.due_ms, PROOF_MS if answered else TRIAL_MS)

    def _stage(self) -> int:
        if self.on_trial():
            return notes.ON_TRIAL
        return _STAGES.get(self._state["why"], notes.CRASHED) if "why" in self._state else notes.RUNNING


def _text(name: bytes) -> str:
    return binascii.hexlify(name).decode()
