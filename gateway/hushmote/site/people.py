"""Who may use the dashboard: the owner, and the people to whom the owner has given a link.

Only someone who can read the site's folder can get the owner's key. Of a link's key, only a digest is kept.
They are in files and not in the store, so that restoring an old store cannot bring back a revoked link.
"""

import hashlib
import hmac
import secrets
from enum import StrEnum
from pathlib import Path

import msgspec

from hushmote.errors import UserError
from hushmote.site.folder import write_private

_OWNERS_FILE = "dashboard.key"

_PEOPLES_FILE = "people.key"


def owners_key(folder: Path | None) -> str:
    """Empty until one has been made."""
    try:
        return (folder / _OWNERS_FILE).read_text(errors="replace").strip() if folder else ""
    except FileNotFoundError:
        return ""


def new_owners_key(folder: Path) -> str:
    write_private(folder / _OWNERS_FILE, (key := secrets.token_urlsafe(32)).encode())
    return key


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
        return msgspec.json.decode((folder / _PEOPLES_FILE).read_bytes(), type=list[Person])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(f"{folder / _PEOPLES_FILE} is damaged. Delete it, and share new links.") from None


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
    write_private(folder / _PEOPLES_FILE, msgspec.json.encode(everybody))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
