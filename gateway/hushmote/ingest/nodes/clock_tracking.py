"""Follows a board's clock through its present boot, and writes the contacts of the clock map."""

from hushmote.store.boards import BootRow
from hushmote.store.contacts import Contact, Contacts
from hushmote_node.core.frame import LONGEST_WAIT_S

# A sleeping ESP32 keeps time on an RC oscillator. This allows for 5% either way.
BOARD_DRIFT = 0.055

_LONGEST_WAY_MS = 1000 * LONGEST_WAIT_S + 40_000
_FIRST_BASELINE_MS = 20_000
_BASELINE_MS = 600_000
_BASELINE_IN_WAITS = 100  # so that waits at heads put a rate out by 1% at the worst


class ClockTracker:
    def __init__(self, contacts: Contacts, boot: BootRow, drift: float, heard_ms: int | None = None) -> None:
        self._contacts = contacts
        self._drift = drift
        self.boot = boot
        self._stored = self._base = contacts.last(boot.id)
        self.latest = self._stored or Contact(0, 0, -1)
        if heard_ms is not None and heard_ms < self.latest.utc_ms:  # the gateway's clock has gone back
            self.latest = self.latest._replace(node_ms=boot.last_node_ms, utc_ms=heard_ms)

    def heard(self, contact: Contact, unanswered: int, late_s: int | None = None) -> None:
        """A frame may have been held up on its way, so a contact is on trial until the next frame.

        If that one says that the receipt came back in time, the contact stays. Through battery heads
        a receipt is late: the contact then stays with the wait that the node measured, as its error.
        """
        if late_s is not None:
            contact = contact._replace(late_s=LONGEST_WAIT_S)
        stored = self._stored
        if stored and (stored.counter >= contact.counter - unanswered or stored.node_ms >= contact.node_ms):
            self._contacts.remove(self.boot.id, stored.node_ms)
            stored = self._contacts.last(self.boot.id)
        elif stored:
            # After a frame that was never stored, `late_s` may be another frame's.
            is_next = stored.counter == contact.counter - unanswered - 1
            if is_next and stored.late_s != (late_s or 0) and stored.late_s in (0, LONGEST_WAIT_S):
                stored = stored._replace(late_s=late_s or 0)
                self._contacts.add(self.boot.id, stored)
            self._measure_rate(stored)
        self._stored, self.latest = stored, contact
        # Otherwise the gateway's clock has gone back, or the node's.
        if not stored or (contact.utc_ms > stored.utc_ms and contact.node_ms > stored.node_ms):
            self._contacts.add(self.boot.id, contact)
            self._stored = contact

    def is_late(self, node_ms: int, now_ms: int) -> bool:
        """Has a frame of this time taken longer to come than drift and any heads can explain?"""
        allowed_ms = 2 * self._drift * abs(node_ms - self.latest.node_ms) + _LONGEST_WAY_MS
        return self.latest.counter >= 0 and now_ms - self.to_utc(node_ms) > allowed_ms

    def to_utc(self, node_ms: int) -> int:
        return self.latest.utc_ms + round((node_ms - self.latest.node_ms) * self.boot.rate)

    def to_node(self, utc_ms: int) -> int:
        return self.latest.node_ms + round((utc_ms - self.latest.utc_ms) / self.boot.rate)

    def shift(self, by_ms: int) -> None:
        """After the gateway's clock has jumped, and the stored contacts have been corrected."""
        self.latest = self.latest._replace(utc_ms=self.latest.utc_ms + by_ms)
        self._stored, self._base = self._contacts.last(self.boot.id), None

    def _measure_rate(self, sure: Contact) -> None:
        base = self._base = self._base or sure
        baseline_ms = sure.node_ms - base.node_ms
        needed_ms = _FIRST_BASELINE_MS if self.boot.rate == 1 else _BASELINE_MS
        if baseline_ms >= max(needed_ms, _BASELINE_IN_WAITS * 1000 * max(base.late_s, sure.late_s)):
            rate = (sure.utc_ms - base.utc_ms) / baseline_ms
            if abs(rate - 1) <= self._drift:
                self.boot.rate = rate
            self._base = sure
