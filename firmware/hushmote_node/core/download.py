"""Settings cross the radio in as many pieces as they need, in either direction.

The sender keeps no state: the receiver says each time how far it has got.
"""

from .settings import STATE, decode_settings
from .wire import Cursor, pack

_PIECE_OVERHEAD = 6


def are_sound(data: bytes, states: list[bool]) -> bool:
    """Can these settings be read, and do they suit a node with states on just these channels?"""
    try:
        channels = decode_settings(data).channels
        for channel in channels:
            if channel.limits:
                from .limits import decode_limits  # most nodes have none, and are spared its memory

                decode_limits(channel.limits)
    except ValueError:
        return False
    return [channel.kind == STATE for channel in channels] == states


def asked_revision(progress: bytes) -> int:
    return Cursor(progress).number()


def next_piece(settings: bytes, progress: bytes | None, room: int) -> bytes:
    revision, offset = Cursor(settings).number(), 0
    if progress:
        cursor = Cursor(progress)
        if cursor.number() == revision:
            offset = cursor.number()
    return pack(revision, len(settings), offset) + settings[offset : offset + room - _PIECE_OVERHEAD]


class Download:
    def __init__(self, revision: int = 0) -> None:
        self.revision = revision
        self.data = b""

    def progress(self) -> bytes:
        return pack(self.revision, len(self.data))

    def take(self, piece: bytes | None) -> bytes | None:
        """Returns the settings once they are whole. No piece means that the sender has given up."""
        earlier, self.data = self.data, b""
        if piece is None:
            return None
        cursor = Cursor(piece)
        revision, size, offset = cursor.number(), cursor.number(), cursor.number()
        if offset and (revision != self.revision or offset > len(earlier)):
            return None
        self.revision, data = revision, earlier[:offset] + cursor.rest()
        if len(data) == size:
            return data
        self.data = data
        return None
