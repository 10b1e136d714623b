"""What a BTHome sensor sends."""

from cryptography.hazmat.primitives.ciphers.aead import AESCCM

ADDRESS, KEY = "54:48:E6:8F:80:A5", "231d39c1d7cc1ab1aee224cd096db932"
ID = f"bthome:{ADDRESS}"


def plain(payload):
    return b"\x40" + bytes.fromhex(payload)


def encrypted(payload, counter, key=KEY, address=ADDRESS):
    count = counter.to_bytes(4, "little")
    nonce = bytes.fromhex(address.replace(":", "") + "d2fc41") + count
    sealed = AESCCM(bytes.fromhex(key), 4).encrypt(nonce, bytes.fromhex(payload), None)
    return b"\x41" + sealed[:-4] + count + sealed[-4:]


def advertisement(data):
    return b"\x02\x01\x06" + bytes([len(data) + 3]) + b"\x16\xd2\xfc" + data
