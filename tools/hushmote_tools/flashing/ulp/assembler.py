"""Assembles the part of the ULP's instruction set that the sampler uses, for the ESP32 and the ESP32-S3.

The syntax is Espressif's, except that addresses and offsets count words, not bytes. Relative jumps, the
stage counter and the S3's automatic stores are left out: ESP-IDF's `ulp.h` and Espressif's assembler
disagree on how the S3 encodes some of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

_WR_REG, _RD_REG, _WAIT, _ST, _ALU, _BRANCH, _END, _HALT, _LD = (
    opcode << 28 for opcode in (1, 2, 4, 6, 7, 8, 9, 11, 13)
)
_OPERATIONS = {"add": 0, "sub": 1, "and": 2, "or": 3, "move": 4, "lsh": 5, "rsh": 6}
_CONDITIONS = {"always": 0, "eq": 1, "ov": 2}
_REGISTERS = {"r0": 0, "r1": 1, "r2": 2, "r3": 3}
_WHOLE_WORD = 4 << 25  # a store that also puts the program counter in the upper half


@dataclass(frozen=True)
class _Encoding:
    """The sub-opcodes that differ between the chips, in their places."""

    alu_immediate: int
    jump: int


_ENCODINGS = {"esp32": _Encoding(1 << 25, 0), "esp32s3": _Encoding(1 << 26, 1 << 26)}


def assemble(source: str, chip: str, origin: int = 0) -> list[int]:
    """Gives the words from address `origin` on. A `#` starts a comment, and `.long 0` makes a variable."""
    labels, statements = parse(source, origin)
    return [_encode(name, operands, labels, _ENCODINGS[chip]) for name, operands in statements]


def parse(source: str, origin: int) -> tuple[dict[str, int], list[tuple[str, list[str]]]]:
    """Each label's address, and each statement's name and operands."""
    labels: dict[str, int] = {}
    statements: list[tuple[str, list[str]]] = []
    for line in source.splitlines():
        label, _, statement = line.partition("#")[0].rpartition(":")
        if label := label.strip():
            if label in labels:
                raise ValueError(f"the label {label} is there twice")
            labels[label] = origin + len(statements)
        if words := statement.replace(",", " ").split():
            statements.append((words[0], words[1:]))
    return labels, statements


def _encode(name: str, operands: list[str], labels: Mapping[str, int], encoding: _Encoding) -> int:
    def number(text: str, bits: int) -> int:
        value = labels[text] if text in labels else int(text, 0)
        if not 0 <= value < 1 << bits:
            raise ValueError(f"{text} does not fit {bits} bits in `{name} {', '.join(operands)}`")
        return value

    def field(register: str, high: str, low: str, widest: int) -> int:
        if not 0 <= number(high, 5) - number(low, 5) < widest:
            raise ValueError(f"`{name}` takes 1 to {widest} bits, not {high} to {low}")
        return number(high, 5) << 23 | number(low, 5) << 18 | number(register, 10)

    match name, operands:
        case "move", [target, source]:
            return _encode(name, [target, source if source in _REGISTERS else "r0", source], labels, encoding)
        case _, [target, first, second] if name in _OPERATIONS:
            word = _ALU | _OPERATIONS[name] << 21 | _REGISTERS[first] << 2 | _REGISTERS[target]
            if second in _REGISTERS:
                return word | _REGISTERS[second] << 4
            return word | encoding.alu_immediate | number(second, 16) << 4
        case "ld" | "st", [data, base, offset]:
            word = _LD if name == "ld" else _ST | _WHOLE_WORD
            return word | number(offset, 10) << 10 | _REGISTERS[base] << 2 | _REGISTERS[data]
        case "jump", [target]:
            return _encode(name, [target, "always"], labels, encoding)
        case "jump", [target, condition]:
            word = _BRANCH | encoding.jump | _CONDITIONS[condition] << 22
            return word | (1 << 21 | _REGISTERS[target] if target in _REGISTERS else number(target, 11) << 2)
        case "reg_rd", [register, high, low]:
            return _RD_REG | field(register, high, low, 16)
        case "reg_wr", [register, high, low, data]:
            return _WR_REG | field(register, high, low, 8) | number(data, 8) << 10
        case "wait", [cycles]:
            return _WAIT | number(cycles, 16)
        case "wake", []:
            return _END | 1
        case "halt", []:
            return _HALT
        case ".long", [value]:
            return number(value, 32)
    raise ValueError(f"no such instruction: {name} {', '.join(operands)}")
