"""Opens a plain, compressed or Excel file as blocks of whole lines of text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, either
from hushmote.names import composed

MAX_LINE_CHARS = 256 * 1024
MAX_EXPANSION, _SMALL_BYTES = 300, 16 * 2**20  # a packed file that stays small may expand as it likes
MAX_WORKBOOK_TEXT_BYTES = 64 * 2**20
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # undecodable bytes arrive as lone surrogates

Progress = Callable[[float], None]


def read_blocks(path: Path, options: ReadOptions, progress: Progress | None = None) -> Iterator[str]:
    """Yields the file's text in blocks. Every line ends in a line feed, whatever ended it in the file."""
    try:
        if path.exists() and not path.is_file():
            raise FileProblem("this is a folder, a pipe or a device. Give the name of one saved file.")
        with path.open("rb") as file:
            size, unpacked = path.stat().st_size, 0
            for block in _unpacked_blocks(file, size, options):
                _check_expansion(unpacked := unpacked + len(block), size)
                yield composed(block)
                if progress:
                    progress(min(file.tell() / max(size, 1), 1.0))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileProblem(f"cannot be read: {error.strerror}.") from None
        raise FileProblem(f"the archive is cut short or corrupt ({error}). Copy it again.") from None


def _check_expansion(unpacked: int, size: int) -> None:
    if unpacked > max(size * MAX_EXPANSION, _SMALL_BYTES):
        raise FileProblem(
            f"it unpacks to over {MAX_EXPANSION} times its size. If it is a table, unpack it first."
        )


def _unpacked_blocks(file: IO[bytes], size: int, options: ReadOptions) -> Iterator[str]:
    magic = file.read(8)
    file.seek(0)
    if magic.startswith((b"PK\3\4", b"PK\5\6")):
        archive = zipfile.ZipFile(file)
        if "xl/workbook.xml" in archive.namelist():
            held = (part for part in archive.infolist() if "/worksheets/" not in part.filename)
            if sum(part.file_size for part in held) > MAX_WORKBOOK_TEXT_BYTES:  # only sheets are streamed
                raise FileProblem("the workbook holds too much besides numbers. Save the sheet as CSV.")
            _check_expansion(sum(part.file_size for part in archive.infolist()), size)
            from hushmote.ingest.files.workbook import sheet_blocks  # openpyxl is slow to import

            return sheet_blocks(file, options)
        return _text_blocks(_only_member(archive), options.encoding)
    for signature, decompress in _DECOMPRESSORS.items():
        if magic.startswith(signature):
            return _text_blocks(decompress(file), options.encoding)
    return _text_blocks(file, options.encoding)


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
    if len(names) != 1:
        raise FileProblem(f"the archive holds {len(names)} files. Unpack it, and give one CSV file.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        raise FileProblem(f"the archive cannot be opened ({error}). Unpack it first.") from None


def _text_blocks(data: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(data, encoding, errors="surrogateescape")
    except LookupError:
        raise FileProblem(f"--encoding {encoding} is not known. Try utf-8, cp1252 or utf-16.") from None
    not_text = f"this is not {encoding} text, or an .xlsx workbook."
    others = either("--encoding", "cp1252", "utf-16")
    line = 1
    try:
        # A line inside a block is shorter than the limit, so only the last needs measuring.
        while block := text.read(MAX_LINE_CHARS):
            block += text.readline(MAX_LINE_CHARS)
            if ("\0" in block or not block.isascii()) and (bad := _NOT_TEXT.search(block)):
                raise FileProblem(not_text, line + block.count("\n", 0, bad.start()), fixes=others)
            block = block.removesuffix("\n")
            line += block.count("\n")
            if len(block) - block.rfind("\n") > MAX_LINE_CHARS:
                raise FileProblem(f"the line has over {MAX_LINE_CHARS:,} characters. Is this a table?", line)
            line += 1
            yield block.replace("\ufeff", "") + "\n"  # files that were joined have a BOM each
    except UnicodeError:
        raise FileProblem(not_text, fixes=others) from None
    finally:
        text.close()
