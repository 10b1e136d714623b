"""A key is issued to one board for one node, and never a second time."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from random import Random, SystemRandom

from hushmote.config.settings import Kind, NodeConfig
from hushmote.errors import UserError
from hushmote.names import composed, name_problem
from hushmote.site.folder import Site, write_private
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.core.sealing import KEY_SIZE
from hushmote_node.core.settings import MAX_CHANNELS

_ADDRESSES = 1 << 16
_SECURE = SystemRandom()


@dataclass(frozen=True)
class Key:
    node: str
    serial: int  # of this node's keys, the highest that has been heard is the one believed
    address: int
    secret: str = field(repr=False)  # in hexadecimal
    frame_size: int
    layout: tuple[tuple[str, Kind], ...]
    units: tuple[str, ...] = ()  # that its board reads each channel in. Keys of release 0.1.0 do not say
    wiring: str = ""  # a digest of the sensors that it was flashed with

    @property
    def fingerprint(self) -> str:
        """Names the key in the store, which holds no secrets."""
        return hashlib.sha256(self.secret.encode()).hexdigest()[:16]


def new_key(
    node: NodeConfig,
    frame_size: int,
    issued: Collection[Key],
    chance: Random = _SECURE,
    units: Sequence[str] = (),
) -> Key:
    """The address is drawn at random, so that neighbouring sites seldom share one.

    Only a simulation passes `chance`, to repeat itself exactly. `units` are those that its
    drivers give, if they are not the channels' own.
    """
    taken = {key.address for key in issued}
    if len(taken) >= _ADDRESSES // 2:
        raise UserError(f"a site can hold at most {_ADDRESSES // 2} keys")
    while (address := chance.randrange(_ADDRESSES)) in taken:
        pass
    serial = max((key.serial for key in issued if key.node == node.name), default=0) + 1
    secret, units = chance.randbytes(KEY_SIZE).hex(), tuple(units or (it.unit for it in node.channels))
    return Key(node.name, serial, address, secret, frame_size, node.layout, units, wiring_digest(node))


def wiring_digest(node: NodeConfig) -> str:
    """Changes with any setting that may change what a channel's numbers mean."""
    settings = node.table.merged() if node.table else {}
    channels = sorted(settings.get("channels", {}).items())
    sources = [(each.get("sensor"), each.get("quantity")) for _, each in channels]
    text = json.dumps([settings.get("sensors"), sources], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def save_key(site: Site, key: Key) -> None:
    site.keys_folder.mkdir(mode=0o700, exist_ok=True)
    write_private(key_file(site, key), key_text(key))


def key_file(site: Site, key: Key) -> Path:
    return site.keys_folder / f"{key.address:04x}.json"


def key_text(key: Key) -> bytes:
    return json.dumps(asdict(key)).encode()


def revoke_key(site: Site, key: Key) -> None:
    """Leaves a mark, which outweighs the key's file if a backup brings that back."""
    write_private(revocation_file(site, key), json.dumps(key.node).encode())
    key_file(site, key).unlink()


def revocation_file(site: Site, key: Key) -> Path:
    return site.keys_folder / f"{key.fingerprint}.revoked"


def drop_revoked(site: Site, node: str) -> None:
    """Removes the files of a node's keys that have been marked as revoked."""
    for key in map(read_key, list(site.keys_folder.glob("*.json"))):
        if key.node == node and revocation_file(site, key).exists():
            key_file(site, key).unlink()


def load_keys(site: Site) -> list[Key]:
    revoked = {path.stem for path in site.keys_folder.glob("*.revoked")}
    keys = map(read_key, sorted(site.keys_folder.glob("*.json")))
    return [key for key in keys if key.fingerprint not in revoked]


def read_key(path: Path) -> Key:
    try:
        fields = json.loads(path.read_bytes())
        layout, units = _layout(tuple(map(tuple, fields["layout"]))), tuple(fields.get("units", ()))
        key = Key(**fields | {"node": composed(fields["node"]), "layout": layout, "units": units})
        if _is_sound(key):
            return key
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
        pass
    raise UserError(f"{path} is damaged. Restore it, or delete it and flash its node again.")


@lru_cache(256)
def _layout(written: tuple[tuple[str, str], ...]) -> tuple[tuple[str, Kind], ...]:
    """Most keys share one."""
    return tuple((composed(name), Kind(kind)) for name, kind in written)


def _is_sound(key: Key) -> bool:
    return (
        all(type(name) is str and not name_problem(name) for name in (key.node, *dict(key.layout)))
        and all(type(number) is int for number in (key.serial, key.address, key.frame_size))
        and 0 < key.serial < 1 << 32
        and 0 <= key.address < _ADDRESSES
        and MIN_FRAME_SIZE <= key.frame_size <= MAX_FRAME_SIZE
        and len(bytes.fromhex(key.secret)) == KEY_SIZE
        and 0 < len(key.layout) <= MAX_CHANNELS
        and len(key.units) in (0, len(key.layout))
        and all(type(text) is str for text in (*key.units, key.wiring))
    )
