"""Reads what a sensor driver declares about itself, without running it: it is written for a board."""

import ast
import json
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

MAX_SOURCE_BYTES = 200_000
_LONGEST_SHIFT = 64

_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda number, bits: number << min(bits, _LONGEST_SHIFT),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
}


class DriverFile:
    """Raises ValueError, in words for the driver's author, for a file or a declaration it cannot read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.stat().st_size > MAX_SOURCE_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_SOURCE_BYTES // 1000} kB")
            self._names = _top_level_names(path.read_bytes())
        except SyntaxError as error:
            raise ValueError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
        except (RecursionError, MemoryError):
            raise ValueError(f"{path} nests its code too deeply") from None
        except (OSError, ValueError) as problem:
            raise ValueError(f"{path}: {problem}") from None

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == _built_in_folder()

    @property
    def module(self) -> str:
        """The one whose `create` the node calls: the file's own, unless it takes another driver's."""
        match self._names.get("create"):
            case ast.ImportFrom(module=str(module), level=1) if self.is_built_in:
                return module
        return self.path.stem

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def text(self, name: str) -> str:
        """A word such as BUS. It is empty if the file does not have it."""
        match self._names.get(name):
            case ast.Constant(str(text)):
                return text
        return ""

    def constant(self, name: str) -> dict[str, Any]:
        """A dict such as QUANTITIES, as JSON would carry it. It is empty if the file does not have it."""
        try:
            written = self._names.get(name, ast.Dict([], []))
            return dict(**json.loads(json.dumps(ast.literal_eval(written))))
        except (ValueError, TypeError):
            raise ValueError(
                f"{self.path}: {name} must be a dict written out in full, with text for its keys"
            ) from None

    def call(self, name: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """The dict that a function such as `charge(options)` returns. It is empty if there is none."""
        if name not in self:
            return {}
        rule = "must return a dict made only of numbers, text, lists, constants, options and arithmetic"
        match self._names[name]:
            case ast.FunctionDef(args=ast.arguments(args=[argument]), body=[*body, ast.Return(value)]):
                names = self._names | {argument.arg: dict(options)}
            case _:
                raise ValueError(f"{self.path}: `{name}(options)` {rule}")
        for statement in body:
            if not (_assigned(statement) or isinstance(statement, ast.Expr)):
                raise ValueError(f"{self.path}, line {statement.lineno}: `{name}` {rule}")
            names |= _assigned(statement)
        try:
            return dict(**_evaluate(value, names))
        except KeyError as missing:
            raise ValueError(f"{self.path}: `{name}` needs {missing}, which is not set") from None
        except (TypeError, IndexError, ArithmeticError, RecursionError):
            raise ValueError(f"{self.path}: `{name}` {rule}") from None


def site_drivers(site_folder: Path | None) -> dict[str, Path]:
    """The files in a site's `drivers` folder. One with a built-in driver's name takes its place."""
    paths = sorted((site_folder / "drivers").glob("*.py")) if site_folder else []
    paths = [path for path in paths if path.is_file()]
    return {path.stem: path for path in paths if path.stem not in built_in_paths() or is_driver(path)}


def is_driver(path: Path) -> bool:
    """As opposed to a module that drivers import."""
    with path.open("rb") as file:
        return bool(
            re.search(rb"(?m)^(\xef\xbb\xbf)?(QUANTITIES|def quantities)\b", file.read(MAX_SOURCE_BYTES))
        )


@cache
def built_in_paths() -> Mapping[str, Path]:
    """The firmware's drivers, without the modules that they share."""
    paths = sorted(_built_in_folder().glob("*.py"))
    return {path.stem: path for path in paths if is_driver(path)}


@cache
def built_in_driver(name: str) -> DriverFile:
    return DriverFile(built_in_paths()[name])


@cache
def _built_in_folder() -> Path:
    return Path(str(files("hushmote_node")), "sensors")


@lru_cache(maxsize=32)  # many nodes share a driver
def _top_level_names(source: bytes) -> dict[str, ast.AST]:
    return {name: value for each in ast.parse(source).body for name, value in _assigned(each).items()}


def _assigned(statement: ast.stmt) -> dict[str, ast.AST]:
    match statement:
        case ast.FunctionDef(name=name):
            return {name: statement}
        case ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name: statement for alias in aliases}
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return {name: value}
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return {ast.unparse(target): value for target, value in zip(targets, values, strict=False)}
    return {}


def _evaluate(node: ast.AST | None, names: Mapping[str, Any]) -> Any:
    def value_of(part: ast.AST | None) -> Any:
        return _evaluate(part, names)

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return value_of(names[name]) if isinstance(names[name], ast.AST) else names[name]
        case ast.List(items) | ast.Tuple(items):
            return [value_of(item) for item in items]
        case ast.Dict(keys, values):
            return {value_of(key): value_of(value) for key, value in zip(keys, values, strict=True)}
        case ast.Subscript(container, key):
            return value_of(container)[value_of(key)]
        case ast.JoinedStr(parts):
            return "".join(str(value_of(part)) for part in parts)
        case ast.FormattedValue(field, -1, None):
            return value_of(field)
        case ast.IfExp(test, then, otherwise):
            return value_of(then if value_of(test) else otherwise)
        case ast.Compare(left, signs, rights) if all(type(sign) in _COMPARISONS for sign in signs):
            values = [value_of(each) for each in (left, *rights)]
            return all(_COMPARISONS[type(sign)](*values[at : at + 2]) for at, sign in enumerate(signs))
        case ast.BoolOp(sign, [*firsts, last]):
            for value in map(value_of, firsts):
                if bool(value) == isinstance(sign, ast.Or):
                    return value
            return value_of(last)
        case ast.UnaryOp(ast.Not(), operand):
            return not value_of(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return -value_of(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            numbers = value_of(left), value_of(right)
            if all(isinstance(number, int | float) for number in numbers):
                return _OPERATORS[type(sign)](*numbers)
    raise TypeError
