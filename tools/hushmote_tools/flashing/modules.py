"""Finds the firmware's modules that a node needs, and compiles them."""

import ast
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.util import resolve_name
from pathlib import Path

import mpy_cross

from hushmote.config.driver_file import MAX_SOURCE_BYTES
from hushmote.errors import UserError

PACKAGE = "hushmote_node"

_DECLARATIONS = {
    "QUANTITIES",
    "BUS",
    "PINS",
    "OPTIONS",
    "PROBES",
    "quantities",
    "problems",
    "timing",
    "charge",
}


@dataclass(frozen=True)
class Module:
    path: str  # from the folder that holds the package, such as hushmote_node/core/aim.py
    source: bytes
    origin: str  # where to look for a mistake in it
    from_site: bool = False
    is_compiled: bool = False  # it came as an .mpy file, which `source` holds

    @property
    def name(self) -> str:
        return self.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@cache
def firmware_modules() -> Mapping[str, Module]:
    """All that this installation ships, by name."""
    root = Path(str(files(PACKAGE)))
    found = [
        Module(path.relative_to(root.parent).as_posix(), _folded(_source_for_board(path)), str(path))
        for path in sorted(root.rglob("*.py"))
    ]
    return {module.name: module for module in found}


def _source_for_board(path: Path) -> bytes:
    """Blanks the declarations of a driver that only a computer reads, which would cost each wake time."""
    source = path.read_bytes()
    if path.parent.name != "sensors":
        return source
    tree, lines = ast.parse(source), source.split(b"\n")
    used = {it.id for it in ast.walk(tree) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)}
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if (
                name in _DECLARATIONS - used
            ):
                for line in range(statement.lineno - 1, statement.end_lineno or 0):
                    lines[line] = b""
    return b"\n".join(lines)


def _folded(source: bytes) -> bytes:
    """MicroPython compiles a const() away, and with it the blocks that only mypy reads. CPython has none."""
    return re.sub(
        rb"(?m)^(TYPE_CHECKING|_[A-Z_]+) = (False|\d[\dxA-F_]*)(?=$|  #)", rb"\1 = const(\2)", source
    )


def needed(roots: Iterable[str], available: Mapping[str, Module]) -> list[Module]:
    """The roots and all that they may import, if only inside a function."""
    found, waiting = set(), [available[name] for name in roots]
    while waiting:
        module = waiting.pop()
        if module.name not in found:
            found.add(module.name)
            names = [module.name.rpartition(".")[0], *_imported_by(module)]
            if module.is_compiled:  # which parts of a package it takes is not known
                packages = {name.partition(".")[0] for name in names}
                names = [name for name in available if name.partition(".")[0] in packages]
            elif not module.from_site:  # its `time` is MicroPython's, whatever a site has
                names = [name for name in names if name.startswith(PACKAGE)]
            waiting += [available[name] for name in names if name in available]
    return [available[name] for name in sorted(found)]


@cache
def compiled(module: Module) -> bytes:
    """Tracebacks name the module from within the package, so the bytes are the same on every computer."""
    if module.is_compiled:
        return module.source
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "module.py"), Path(folder, "module.mpy")
        source.write_bytes(module.source)
        name = module.path.removeprefix(f"{PACKAGE}/")
        process = mpy_cross.run("-s", name, "-o", output, source, stderr=subprocess.PIPE, text=True)
        complaint = process.communicate()[1].replace(str(source), module.origin)
        if process.returncode:
            raise UserError(f"MicroPython cannot compile {module.origin}:\n{complaint.strip()}")
        return output.read_bytes()


@cache
def _imported_by(module: Module) -> frozenset[str]:
    if len(module.source) > MAX_SOURCE_BYTES:
        raise UserError(f"{module.origin} is larger than the limit of {MAX_SOURCE_BYTES // 1000} kB")
    if module.is_compiled:  # each name in it has a byte for its length before it, and a zero after
        words = [word.decode() for word in re.findall(rb"[\w.]+(?=\0)", module.source)]
        return frozenset(words) | {word[1:] for word in words}
    return frozenset(_imports_in(module))


@cache
def parsed(module: Module) -> ast.Module:
    try:
        return ast.parse(module.source, module.origin)
    except SyntaxError as error:
        raise UserError(f"{module.origin}, line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise UserError(f"{module.origin} is not Python, or nests its code too deeply") from None


def _imports_in(module: Module) -> Iterator[str]:
    """Names that may be modules. Those of `from x import y` often are not."""
    package = module.path.rpartition("/")[0].replace("/", ".")
    waiting: list[ast.AST] = [parsed(module)]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                waiting += node.orelse
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                if node.level > package.count(".") + bool(package):
                    raise UserError(
                        f"{module.origin}, line {node.lineno}: this import leads out of its package"
                    )
                yield (base := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{base}.{alias.name}" for alias in node.names)
            case _:
                waiting += ast.iter_child_nodes(node)
