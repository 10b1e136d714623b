"""Links the modules that every wake imports into one, since a board spends most of an import on its files.

The linked module is the package's `__init__`. Its parts share one namespace, in which a name that two of
them define gets a number. Each part still has an entry in `sys.modules`, so that the modules which are
loaded only when needed, and a site's own drivers, import from it as usual.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import resolve_name
from itertools import count

from hushmote_tools.flashing.modules import PACKAGE, Module, parsed

# Built-in modules that a file could override, so that MicroPython searches `sys.path` at each import.
_EXTENSIBLE = {"binascii", "cryptolib", "errno", "hashlib", "io", "json", "machine", "os", "select"}
_EXTENSIBLE |= {"socket", "struct", "time"}

_PROLOGUE = """\
import sys
ORIGINS = {origins!r}  # the line at which each part begins, for error_log.py
_linked, _packages = globals(), []
class _LinkedPackage:  # MicroPython looks for a submodule only if this lacks the name without raising
    pass
class _LinkedModule:
    def __getattr__(self, name):
        name = self._names.get(name, name)
        if name not in _linked:
            raise AttributeError("%s has no %s" % (self.__name__, name))
        return _linked[name]
def _link(built_in, parts):
    path, sys.path[:] = sys.path[:], [".frozen"]
    try:
        for name in built_in:
            try:
                sys.modules[name] = __import__(name)
            except ImportError:
                pass
    finally:
        sys.path[:] = path
    for name, is_package, names in parts:
        part = sys.modules[name] = _LinkedPackage() if is_package else _LinkedModule()
        part.__name__, part._names = name, names
        if is_package:
            part.__path__ = __path__ + name[len(__name__):].replace(".", "/")
            _packages.append(part)
        package, child = name.rsplit(".", 1)
        setattr(sys.modules[package], child, part)
def _fill_packages():
    for package in _packages:
        for name, here in package._names.items():
            setattr(package, name, _linked[here])
_link({built_in!r}, {parts!r})
"""
_EPILOGUE = b"_fill_packages()\n"
_OWN_NAMES = {"ORIGINS", "_linked", "_packages", "_LinkedPackage", "_LinkedModule", "_link", "_fill_packages"}

Edit = tuple[int, int, int, int, str]  # from a line and a byte in it, to another, and the new text


def link(modules: Sequence[Module], roots: Iterable[str]) -> list[Module]:
    """Replaces the roots, and all that they import as they load, with one module."""
    if any(module.from_site and re.search(rb"import\s+\*", module.source) for module in modules):
        return list(modules)  # MicroPython can do that only from a true module
    by_name = {module.name: module for module in modules if not module.from_site}
    parts: dict[str, Module] = {}
    for root in roots:
        _add_in_order(root, by_name, parts)
    others = [module for module in modules if module.name not in parts]
    return [_linked(tuple(parts.values())[1:], tuple(modules)), *others]


def _add_in_order(name: str, available: Mapping[str, Module], parts: dict[str, Module]) -> None:
    """Each part comes after its package and after those that it imports."""
    if name in available and name not in parts:
        _add_in_order(name.rpartition(".")[0], available, parts)
        for statement in parsed(available[name]).body:
            if isinstance(statement, ast.ImportFrom):
                base = _base(statement, available[name])
                for imported in (base, *(f"{base}.{alias.name}" for alias in statement.names)):
                    _add_in_order(imported, available, parts)
        parts[name] = available[name]


@cache
def _linked(parts: tuple[Module, ...], everything: tuple[Module, ...]) -> Module:
    # Importing a submodule sets an attribute of the package, whose namespace this is.
    children = {module.name.split(".")[1] for module in everything if module.name.startswith(f"{PACKAGE}.")}
    built_in = {
        alias.name
        for module in everything
        if not module.from_site
        for node in ast.walk(parsed(module))
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    taken = {*dir(builtins), *_OWN_NAMES, *children, *built_in, "sys"}
    names: dict[str, dict[str, str]] = {}  # for each part, what its own names are called here
    body, origins, line = b"", [], _PROLOGUE.count("\n") + 1
    for part in parts:
        source = _Part(part, names, taken).source()
        origins.append((line, part.path.removesuffix("/__init__.py").rpartition("/")[2]))
        body, line = body + source, line + source.count(b"\n")
    entries = []
    for part in sorted(parts, key=lambda part: part.name):
        is_package = part.path.endswith("__init__.py")
        own = {name: here for name, here in names[part.name].items() if is_package or name != here}
        entries.append((part.name, is_package, {name: own[name] for name in own if name[0] != "_"}))
    prologue = _PROLOGUE.format(
        origins=tuple(origins), built_in=tuple(sorted(built_in & _EXTENSIBLE)), parts=tuple(entries)
    )
    return Module(f"{PACKAGE}/__init__.py", prologue.encode() + body + _EPILOGUE, "the linked firmware")


class _Part:
    """Rewrites one module for the shared namespace. Every line keeps its place."""

    def __init__(self, module: Module, names: dict[str, dict[str, str]], taken: set[str]) -> None:
        self._module = module
        self._linked = names
        self._taken = taken
        self._names = names[module.name] = {}
        self._lines = module.source.split(b"\n")

    def source(self) -> bytes:
        statements = parsed(self._module).body
        edits = [edit for statement in statements for edit in self._define(statement)]
        replaced = {edit[:2] for edit in edits}
        for statement in statements:
            if (statement.lineno, statement.col_offset) not in replaced:
                edits += self._rename(statement, self._names)
        lines = self._lines
        for line, start, end_line, end, text in sorted(edits, reverse=True):
            joined = lines[line - 1][:start] + text.encode() + lines[end_line - 1][end:]
            lines[line - 1 : end_line] = [joined] + [b""] * (end_line - line)
        return b"\n".join(lines) + b"\n"

    def _define(self, statement: ast.stmt) -> Iterator[Edit]:
        """Gives a place to each name that a statement at the top level binds."""
        match statement:
            case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]) | ast.Assign([ast.Name("TYPE_CHECKING")]):
                yield _replacing(statement, "")
            case ast.ImportFrom() if (base := _base(statement, self._module)) in {PACKAGE, *self._linked}:
                bindings = []
                for alias in statement.names:
                    name = alias.asname or alias.name
                    if alias.name in self._linked.get(base, ()):
                        self._names[name] = self._linked[base][alias.name]
                    else:
                        bindings.append(f"{self._place(name)} = sys.modules['{base}.{alias.name}']")
                yield _replacing(statement, "; ".join(bindings))
            case ast.ImportFrom():
                for alias in statement.names:
                    self._place(alias.asname or alias.name)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                self._place(name)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        self._place(node.id)
            case ast.Import(aliases) if not any(alias.asname for alias in aliases):
                pass
            case ast.Expr():
                pass
            case _:
                raise ValueError(f"{self._module.origin}, line {statement.lineno}: this cannot be linked")

    def _place(self, name: str) -> str:
        if name not in self._names:
            numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
            self._names[name] = next(each for each in numbered if each not in self._taken)
            self._taken.add(self._names[name])
        return self._names[name]

    def _rename(self, node: ast.AST, names: Mapping[str, str], in_class: bool = False) -> Iterator[Edit]:
        """A local that hides a renamed global is renamed too, unless it is an argument or an attribute."""
        match node:
            case ast.Name(name) if names.get(name, name) != name:
                if not (in_class and isinstance(node.ctx, ast.Store)):
                    yield _replacing(node, names[name])
            case ast.ImportFrom():
                own = ((alias.name, alias.asname or alias.name) for alias in node.names)
                imported = ", ".join(f"{name} as {names.get(local, local)}" for name, local in own)
                yield _replacing(node, f"from {_base(node, self._module)} import {imported}")
            case ast.FunctionDef(name) | ast.ClassDef(name) if names.get(name, name) != name and not in_class:
                start = node.col_offset + len("class " if isinstance(node, ast.ClassDef) else "def ")
                yield node.lineno, start, node.lineno, start + len(name), names[name]
        inner = names
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            arguments = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
            inner, in_class = {name: here for name, here in names.items() if name not in arguments}, False
        for child in ast.iter_child_nodes(node):
            scope = names if isinstance(child, ast.arguments) else inner  # defaults belong outside
            yield from self._rename(child, scope, in_class or isinstance(node, ast.ClassDef))


def _base(statement: ast.ImportFrom, module: Module) -> str:
    package = module.path.rpartition("/")[0].replace("/", ".")
    return resolve_name("." * statement.level + (statement.module or ""), package)


def _replacing(node: ast.stmt | ast.expr, text: str) -> Edit:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0, text
