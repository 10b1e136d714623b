"""The dashboard's owner token. Only someone who can read the site's folder can get it."""

import secrets
from pathlib import Path

from hushmote.site.folder import write_private

_FILE = "dashboard.key"


def owners_key(folder: Path | None) -> str:
    """Empty until one has been made."""
    try:
        return (folder / _FILE).read_text(errors="replace").strip() if folder else ""
    except FileNotFoundError:
        return ""


def new_owners_key(folder: Path) -> str:
    write_private(folder / _FILE, (key := secrets.token_urlsafe(32)).encode())
    return key
