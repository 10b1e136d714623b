"""The people to whom the owner has given a link. Only a digest of each link's key is kept.

It is a file and not a table, so that restoring an old store cannot bring back a link that was revoked.
"""

import hashlib
import hmac
import secrets
from enum import StrEnum
from pathlib import Path

import msgspec

from hushmote.errors import UserError
from hushmote.site.folder import write_private

_FILE = "people.key"


class Role(StrEnum):
    READER = "reader"
    RESPONDER = "responder"  # who may also acknowledge alerts
    OWNER = "owner"


class Person(msgspec.Struct, frozen=True):
    name: str
    role: Role
    since_ms: int = 0
    digest: str = ""


def people(folder: Path) -> list[Person]:
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=list[Person])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(f"{folder / _FILE} is damaged. Delete it, and share new links.") from None


def holder_of(folder: Path, key: str) -> Person | None:
    digest = _digest(key).encode()
    return next((it for it in people(folder) if hmac.compare_digest(it.digest.encode(), digest)), None)


def add_person(folder: Path, name: str, role: Role, now_ms: int) -> str:
    """Gives the key. Any that the same name had before stops working."""
    person = Person(name, role, now_ms, _digest(key := secrets.token_urlsafe(32)))
    _save(folder, [*(it for it in people(folder) if it.name != name), person])
    return key


def remove_person(folder: Path, name: str) -> None:
    _save(folder, [it for it in people(folder) if it.name != name])


def _save(folder: Path, everybody: list[Person]) -> None:
    write_private(folder / _FILE, msgspec.json.encode(everybody))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
