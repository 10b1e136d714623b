"""A CRC-32 behind what is kept in flash, since littlefs checks only its own directories."""

import binascii


def with_checksum(data: bytes) -> bytes:
    crc: int = binascii.crc32(data)
    return data + crc.to_bytes(4, "little")


def checked(data: bytes, is_block: bool = False) -> bytes:
    """What a checksum follows, with one flipped bit corrected. Empty if that is not enough.

    A block starts with a byte for the size of its data, and anything may come after it.
    """
    trial: bytes | bytearray = data
    bit = 0
    while data:
        end = trial[0] + 5 if is_block else len(data)
        if binascii.crc32(memoryview(trial)[:end]) == 0x2144DF1C:  # as for all that ends in its own CRC
            return bytes(trial[int(is_block) : end - 4])
        if bit == 8 * len(data):
            break
        trial = bytearray(data)
        trial[bit >> 3] ^= 1 << (bit & 7)
        bit += 1
    return b""
