"""BTHome v2 advertisements: decryption, replay protection and the removal of repeats.

A sensor sends each packet many times, and BlueZ shows the last one again whenever the signal's
strength changes. Anyone can send a plain packet, or send a recorded one again.
"""

import hashlib
from collections.abc import Callable, MutableMapping
from dataclasses import replace
from typing import NamedTuple

from cachetools import LRUCache
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from hushmote.adapters.bthome_objects import Payload, read_payload
from hushmote.config.settings import Kind
from hushmote.config.table import Table
from hushmote.ingest.devices.observation import Observation

SERVICE = "0000fcd2-0000-1000-8000-00805f9b34fb"
MOST_REMEMBERED = 2000  # of the devices in range, beside those that are adopted

_ENCRYPTED, _HAS_ADDRESS, _VERSION_SHIFT = 0x01, 0x02, 5
_ADDRESS_SIZE, _COUNTER_SIZE, _TAG_SIZE = 6, 4, 4
_MOST_PARTS = 4  # a sensor may spread its readings over packets that share an id or a counter
_REMINDER_S = 5  # between two observations of a device that have no sample in them


class Last(NamedTuple):
    """A device's last accepted packet."""

    terms: str = ""  # a digest of its key and `restarts`. Under others, the rest does not count
    payloads: str = ""  # the last, after any others with its packet id. In hexadecimal, with spaces between
    counter: int = -1
    tags: str = ""  # of the packets that had this counter, likewise


class _Refused(Exception):
    """Why a packet is refused, in words for the owner."""


class BtHome:
    def __init__(self, adopted: MutableMapping[str, Last]) -> None:
        """`adopted` should outlast a restart of the gateway, or each restart lets a replay in."""
        self._adopted = adopted
        self._others = LRUCache[str, Last](MOST_REMEMBERED)
        self._told_s = LRUCache[str, float](MOST_REMEMBERED)

    def hear(
        self, address: str, name: str, data: bytes, entry_of: Callable[[str], Table | None], now_s: float
    ) -> Observation | None:
        """`data` is the service data, and `entry_of` gives an adopted device's entry in site.toml."""
        if not data or data[0] >> _VERSION_SHIFT != 2:
            return None
        flags, body, sender = data[0], data[1:], bytes.fromhex(address.replace(":", ""))
        if flags & _HAS_ADDRESS:  # for a device whose radio keeps changing its address
            sender, body = body[:_ADDRESS_SIZE][::-1], body[_ADDRESS_SIZE:]
        if len(sender) != _ADDRESS_SIZE:
            return None
        device_id = f"bthome:{sender.hex(':').upper()}"
        try:
            payload = self._read(device_id, entry_of(device_id), sender, flags, body)
        except _Refused as refusal:
            seen = Observation(device_id, name, problem=str(refusal), heard=False)
        else:
            if payload is None:
                return None
            seen = Observation(device_id, name, payload.readings, payload.problem)
        # Refusals are paced apart, so that a forger cannot crowd out a sign of life.
        pace = f"{device_id} {seen.heard}"
        has_sample = not all(each.cached for each in seen.readings.values())
        if not has_sample and now_s < self._told_s.get(pace, -_REMINDER_S) + _REMINDER_S:
            return None
        self._told_s[pace] = now_s
        return seen

    def _read(
        self, device_id: str, entry: Table | None, sender: bytes, flags: int, body: bytes
    ) -> Payload | None:
        """Reads a packet. None for an encrypted one that was heard before, since it may be a replay."""
        key = bytes.fromhex(entry.text("key", "")) if entry else b""
        restarts = entry.whole("restarts", 0, 1_000_000, 0) if entry else 0
        terms = hashlib.sha256(b"%d " % restarts + key).hexdigest()[:16]
        memory = self._adopted if entry else self._others
        last = memory.get(device_id)
        if not last or last.terms != terms:
            last = Last(terms)

        if key or flags & _ENCRYPTED:
            body, counter, tag = _decrypt(key, sender, flags, body)
            tags = last.tags.split() if counter == last.counter else []
            if tag in tags:
                return None
            if counter < last.counter:
                raise _Refused(
                    "its counter went back, as in a replayed packet. If it has restarted or has a new "
                    f"battery, set `restarts = {restarts + 1}` in its entry in site.toml"
                )
            if len(tags) == _MOST_PARTS:
                raise _Refused("its counter does not go up, so its packets cannot be told from replays")
            last = last._replace(counter=counter, tags=" ".join([*tags, tag]))
        elif last.payloads.split()[-1:] == [body.hex()]:
            return _repeated(read_payload(body))

        payload, payloads = _without_repeats(body, last.payloads.split())
        memory[device_id] = last._replace(payloads=" ".join(payloads))
        return payload


def _decrypt(key: bytes, sender: bytes, flags: int, body: bytes) -> tuple[bytes, int, str]:
    """Decrypts a packet, and gives its payload, counter and tag."""
    if not key:
        raise _Refused("it is encrypted: adopt it with its key, or add `key` to its entry in site.toml")
    if not flags & _ENCRYPTED:
        raise _Refused("it has a key, so a plain packet was not believed. Turn its encryption on")
    if len(body) <= _COUNTER_SIZE + _TAG_SIZE:
        raise _Refused("an encrypted packet was cut short")
    end = len(body) - _COUNTER_SIZE - _TAG_SIZE
    counter, tag = body[end:-_TAG_SIZE], body[-_TAG_SIZE:]
    nonce = sender + b"\xd2\xfc" + bytes([flags]) + counter
    try:
        payload = AESCCM(key, _TAG_SIZE).decrypt(nonce, body[:end] + tag, None)
    except InvalidTag:
        raise _Refused("its `key` in site.toml does not open its packets") from None
    return payload, int.from_bytes(counter, "little"), tag.hex()


def _repeated(payload: Payload) -> Payload:
    """Marks a repeated packet's values as no new samples, and leaves out its button presses."""
    held = {name: it for name, it in payload.readings.items() if it.kind is not Kind.STATE}
    return replace(payload, readings={name: replace(it, cached=True) for name, it in held.items()})


def _without_repeats(body: bytes, earlier: list[str]) -> tuple[Payload, list[str]]:
    """Reads a payload, marked if it is a repeat, and gives those to compare the next one with.

    A packet id should change with the data. A sender may forget its id in deep sleep, so under an
    unchanged id the readings that differ still count.
    """
    payload, parts = read_payload(body), [read_payload(bytes.fromhex(each)) for each in earlier]
    if payload.packet_id is None or not parts or parts[-1].packet_id != payload.packet_id:
        return payload, [body.hex()]
    known = {name: reading for part in parts for name, reading in part.readings.items()}
    readings = {name: reading for name, reading in payload.readings.items() if known.get(name) != reading}
    others = [each for each in earlier if each != body.hex()]
    return replace(payload, readings=readings), [*others, body.hex()][-_MOST_PARTS:]
