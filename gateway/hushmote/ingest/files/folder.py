"""Reads the files of a folder, or of a command line, as one recording."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hushmote.errors import UserError
from hushmote.ingest.files.batch import Batch
from hushmote.ingest.files.file_names import undated_parts
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings, blamed_on, shown
from hushmote.ingest.files.reader import RecordedFile
from hushmote.ingest.files.sanity_checks import SanityChecks
from hushmote.ingest.files.source import Progress

MAX_FILES = 200_000
_UNSEEN = (".", "~$", "__MACOSX")  # hidden files, and what Excel and macOS leave beside a file
_PROSE = re.compile(r"(read_?me|licen[cs]e)\b", re.IGNORECASE)


def files_in(paths: Sequence[Path], suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """Lists the files to read, sorted within each folder, and the files that are passed over."""
    found: list[Path] = []
    others: list[Path] = []
    for path in paths:
        before = len(found)
        for file in _walk(path) if path.is_dir() else [path]:
            wanted = file is path or (file.suffix.lower() in suffixes and not _PROSE.match(file.name))
            (found if wanted else others).append(file)
            if len(found) + len(others) > MAX_FILES:
                raise UserError(f"{path} holds over {MAX_FILES:,} files. Import a part of it at a time.")
        if len(found) == before:
            raise UserError(f"{path} holds no file that ends in {', '.join(suffixes)}.")
    return found, others


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        seen = (Path(parent, name) for name in sorted(folders) if not name.startswith(_UNSEEN))
        folders[:] = [each.name for each in seen if not (each / "site.toml").exists()]
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith(_UNSEEN))


class Recordings:
    """Several files. An option need apply to only one of them, and some may have no readings."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions, name_by: str | None) -> None:
        """`name_by` is "file" or "folder": whether files of one name in two folders are one node."""
        self._paths, self._options, self._name_by = paths, options, name_by
        self._names_seen: set[str] = set()
        self._named_from: dict[str, tuple[list[str], Path]] = {}
        self._checks = SanityChecks(options)
        self.empty: list[Path] = []

    def files(self, progress: Progress) -> Iterator[Iterator[Batch]]:
        """Each file's batches. A `UserError` may follow the last."""
        sizes = [path.stat().st_size for path in self._paths]
        done, total = 0, max(sum(sizes), 1)

        def report(fraction: float) -> None:
            progress((done + fraction * size) / total)

        for path, size in zip(self._paths, sizes, strict=True):
            yield self._batches(path, report)
            done += size
        if self._paths:
            with blamed_on(f"{self._paths[0]}{' and the other files' if self._paths[1:] else ''}"):
                self._checks.finish(self._names_seen)

    def _batches(self, path: Path, progress: Progress) -> Iterator[Batch]:
        ignored, node = {name.casefold() for name in self._options.ignore}, ""
        with blamed_on(path):
            file = RecordedFile(path, self._options)
            try:
                with file.advising():
                    for batch in file.batches(progress):
                        if batch.node == file.series.file_node and file.names_its_node:
                            node = node or self._node(path, batch)
                            batch = replace(batch, node=node)
                        if batch.node.casefold() not in ignored:
                            self._checks.add(batch)
                            yield batch
            except NoReadings:
                self.empty.append(path)
                if len(self.empty) == len(self._paths):
                    raise
            self._names_seen |= file.series.names_seen | {node.casefold()}

    def _node(self, path: Path, batch: Batch) -> str:
        parts = undated_parts(path, int(batch.time_ms.min()), int(batch.time_ms.max()))
        node = ".".join(parts[-2:]) if self._name_by == "folder" else parts[-1]
        known, first = self._named_from.setdefault(node, (parts[-2:], path))
        if known != parts[-2:] and not self._name_by:
            raise FileProblem(
                f"this file and {first} would both be the node {shown(node)}. Use --name-by file if they are"
                " one node, or --name-by folder to put each folder's name before it."
            )
        return node
