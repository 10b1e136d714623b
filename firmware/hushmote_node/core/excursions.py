"""Carries excursions past thresholds through a power cut, and through a loss of contact."""

from .checksum import checked, with_checksum
from .flash import TIMERS
from .frame import EXCURSION
from .limits import HELD, encode_limit
from .wire import Cursor, pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .channels import Channels
    from .flash import Flash
    from .limits import LimitedChannel


def save_timers(channels: "Channels", flash: "Flash", boot: int) -> None:
    """For each limit that has a count: its name, twice the count or 1 if it has held, and when it began."""
    data, channels.unsaved = b"", False
    for channel, slot in _slots(channels):
        channel.unsaved, timer = False, channel.timers[slot]
        state = 1 if channel.sides >> 2 * slot & 3 == HELD else 2 * timer.count(channels.next - 1)
        if state:
            data += sized(_name(channel, slot)) + pack(state, timer.began[0] or boot, timer.began[1])
    try:
        if data != _read(flash):
            flash.write(TIMERS, with_checksum(data))
    except OSError:  # flash is full or failing. The gateway also adds up the history
        pass


def restore_timers(channels: "Channels", flash: "Flash") -> None:
    cursor, states = Cursor(_read(flash)), {}
    while cursor.more():
        name = cursor.sized()
        states[name] = [cursor.number() for _ in range(3)]
    for channel, slot in _slots(channels):
        saved, timer = states.get(_name(channel, slot)), channel.timers[slot]
        if saved:
            timer.counted, timer.began = saved[0] >> 1, saved[1:]
            channel.sides |= (saved[0] & 1) * HELD << 2 * slot


def note_one(channels: "Channels", notes: dict[int, bytes]) -> None:
    """Puts the first excursion that the gateway has yet to hear of among the notes."""
    for channel, slot in _slots(channels):
        if channel.ended[slot]:
            notes[EXCURSION] = _section(channel, slot)
            return


def confirm(channels: "Channels", answered: dict[int, bytes], notes: dict[int, bytes]) -> None:
    """Takes the notes of a frame that has been answered."""
    for channel, slot in _slots(channels):
        if channel.ended[slot] and answered.get(EXCURSION) == _section(channel, slot):
            channel.ended[slot] = None
    note_one(channels, notes)


def _slots(channels: "Channels") -> "Iterator[tuple[LimitedChannel, int]]":
    return ((channel, slot) for channel in channels.limited for slot in range(len(channel.limits)))


def _name(channel: "LimitedChannel", slot: int) -> bytes:
    """It does not depend on the slot, which other thresholds can shift."""
    return pack(channel.index) + encode_limit(channel.limits[slot])


def _section(channel: "LimitedChannel", slot: int) -> bytes:
    return pack(channel.index, slot, *(channel.ended[slot] or ()))


def _read(flash: "Flash") -> bytes:
    """A file that is beyond repair counts as empty."""
    try:
        data = flash.read(TIMERS) if TIMERS in flash.names() else b""
    except OSError:
        return b""
    return checked(data)
