"""Reads what a sensor driver declares about itself, without running it: it is written for a board."""

import ast
import json
import operator
from collections.abc import Callable, Mapping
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


def driver_path(name: str, site_folder: Path | None = None) -> Path:
    """The site's own driver of this name if it has one, or else where a built-in one would be."""
    if site_folder and (own := site_folder / "drivers" / f"{name}.py").is_file():
        return own
    return Path(str(files("hushmote_node")), "sensors", f"{name}.py")


class DriverFile:
    """Raises ValueError, in words for the driver's author, for a file or a declaration it cannot read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._names: dict[str, ast.AST] = {}
        try:
            if path.stat().st_size > MAX_SOURCE_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_SOURCE_BYTES // 1000} kB")
            statements = ast.parse(path.read_bytes()).body
        except SyntaxError as error:
            raise ValueError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
        except (RecursionError, MemoryError):
            raise ValueError(f"{path} nests its code too deeply") from None
        except (OSError, ValueError) as problem:
            raise ValueError(f"{path}: {problem}") from None
        for statement in statements:
            self._names |= _assigned(statement)

    def __contains__(self, name: str) -> bool:
        return name in self._names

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
        """The dict that a function such as `charge(options)` returns. Options are laid over DEFAULTS."""
        rule = "must return a dict made only of numbers, text, lists, constants, options and arithmetic"
        match self._names[name]:
            case ast.FunctionDef(args=ast.arguments(args=[argument]), body=[*body, ast.Return(value)]):
                names = self._names | {argument.arg: self.constant("DEFAULTS") | dict(options)}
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


def _assigned(statement: ast.stmt) -> dict[str, ast.AST]:
    match statement:
        case ast.FunctionDef(name=name):
            return {name: statement}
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
        case ast.IfExp(ast.Compare(left, [ast.Eq()], [right]), then, otherwise):
            return value_of(then if value_of(left) == value_of(right) else otherwise)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            numbers = value_of(left), value_of(right)
            if all(isinstance(number, int | float) for number in numbers):
                return _OPERATORS[type(sign)](*numbers)
    raise TypeError
