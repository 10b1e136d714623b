"""Where a site keeps its files."""

import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from hushmote.errors import UserError


@dataclass(frozen=True)
class Site:
    folder: Path

    @property
    def config_file(self) -> Path:
        return self.folder / "site.toml"

    @property
    def store_file(self) -> Path:
        return self.folder / "store.sqlite"

    @property
    def keys_folder(self) -> Path:
        return self.folder / "keys"

    @property
    def renames_file(self) -> Path:
        return self.folder / "renames.json"

    @property
    def journal_file(self) -> Path:
        return self.folder / "journal.json"

    def exists(self) -> bool:
        return self.config_file.is_file()

    def require(self) -> "Site":
        if not self.exists():
            raise UserError(
                f"{self.folder} is not a site. Name one with --site, or make one with `hushmote init`."
            )
        return self

    def ensure(self) -> "Site":
        """Makes the site if there is none."""
        if not self.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            text = (files(__package__) / "new_site.toml").read_bytes()
            write_private(self.config_file, text.replace(b"$token", os.urandom(24).hex().encode()))
        return self


def write_private(path: Path, data: bytes) -> None:
    """Readable by the owner alone, and all or nothing through a power cut."""
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync_file(path.parent)


def sync_file(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
