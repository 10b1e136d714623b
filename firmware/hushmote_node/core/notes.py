"""The sections that carry updates and errors. docs/internals/protocol.md lays the bytes out."""

from .wire import Cursor, pack

# In a frame, UPDATE says how far the node has got. In a receipt it offers an image.
UPDATE, UPDATE_PIECE, ERROR = 5, 6, 7

NAME_SIZE = 4  # an image is named by the start of its index's SHA-256
DIGEST_SIZE = 8  # and a file is known by the start of its own
WINDOW_BITS = 9  # inflating takes a window of this size from the heap
PLAIN = b"\0"  # starts a part of an image that is not deflated, as no zlib stream does

# How far a node has got with an image. From CRASHED on, it has given the image up.
FETCHING, ON_TRIAL, RUNNING, CRASHED, HUNG, RESTARTING, UNHEARD, NOT_STORED = range(8)

# Kinds of error. SAMPLER says why the CPU has taken over from the ULP or, with no text, that this is over.
CRASH, RESET, FAULT, ROLLBACK, SAMPLER = range(5)


def progress(name: bytes, stage: int, offset: int = 0) -> bytes:
    return name + pack(stage, offset)


def read_progress(body: bytes) -> tuple[bytes, int, int]:
    cursor = Cursor(body[NAME_SIZE:])
    return body[:NAME_SIZE], cursor.number(), cursor.number()


def offer(name: bytes, index_size: int) -> bytes:
    return name + pack(index_size)


def read_offer(body: bytes) -> tuple[bytes, int]:
    return body[:NAME_SIZE], Cursor(body[NAME_SIZE:]).number()


def error_entry(number: int, kind: int, boot: int, time_ms: int, text: bytes) -> bytes:
    return pack(number, kind, boot, time_ms) + text


def read_error_entry(entry: bytes) -> tuple[int, int, int, int, bytes]:
    cursor = Cursor(entry)
    return cursor.number(), cursor.number(), cursor.number(), cursor.number(), cursor.rest()
