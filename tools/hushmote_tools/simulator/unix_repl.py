"""Runs on MicroPython's unix port, and gives it a board's way of starting and a board's raw REPL.

It talks to `unix_board` through stderr, a letter at a time.
"""

import os
import sys
import time

_RAW_BANNER = "raw REPL; CTRL-B to exit\r\n>"
_WINDOW = 4096  # bytes that a raw paste may send ahead


class Machine:
    """Stands in for the module, which has no `reset` on this port."""

    @staticmethod
    def reset() -> None:
        _restart("h")


def _restart(letter: str) -> None:
    sys.stderr.write(letter)
    while True:
        time.sleep(1)


def _key() -> bytes:
    return sys.stdin.buffer.read(1) or sys.exit()


def _run(code: str, scope: dict[str, object], separator: str) -> None:
    try:
        try:
            sys.stderr.write("+")  # from here on, Ctrl-C is an interrupt
            exec(code, scope)
        finally:
            sys.stderr.write("-")
            sys.stdout.write(separator)
    except SystemExit:
        pass
    except BaseException as error:
        sys.print_exception(error, sys.stdout)  # type: ignore[attr-defined]
    sys.stdout.write(separator)


def _run_main(scope: dict[str, object]) -> None:
    if "main.py" in os.listdir():  # noqa: PTH208
        with open("main.py") as file:  # noqa: PTH123
            _run(file.read(), scope, "")


def _pasted() -> bytearray:
    sys.stdout.buffer.write(b"R\x01" + _WINDOW.to_bytes(2, "little"))
    code = bytearray()
    while (key := _key()) != b"\x04":
        code += key
        if len(code) % _WINDOW == 0:
            sys.stdout.write("\x01")
    sys.stdout.write("\x04")
    return code


def _raw_repl(scope: dict[str, object]) -> None:
    sys.stdout.write(_RAW_BANNER)
    line = b""
    while (key := _key()) != b"\x02":
        if key == b"\x01" and line == b"\x05A":
            _run(_pasted().decode(), scope, "\x04")
            sys.stdout.write(">")
        elif key == b"\x01":
            sys.stdout.write(_RAW_BANNER)
        elif key == b"\x04":
            sys.stdout.write("OK")
            if not line:
                _restart("r")
            _run(line.decode(), scope, "\x04")
            sys.stdout.write(">")
        line = b"" if key in (b"\x01", b"\x03", b"\x04") else line + key


def main(start: str) -> None:
    """Starts after a hard reset ("h"), or a soft one from the friendly ("f") or the raw REPL ("r")."""
    sys.modules["machine"] = Machine  # type: ignore[assignment]
    scope: dict[str, object] = {"__name__": "__main__"}
    exec(os.getenv("HARDWARE") or "", {"scope": scope})
    if start != "h":
        sys.stdout.write("MPY: soft reboot\r\n")
    raw, booting = start == "r", start != "r"
    while True:
        try:
            if booting:
                booting = False
                _run_main(scope)
            if raw:
                _raw_repl(scope)
            key = _key()
            raw = key == b"\x01"
            if key == b"\x04":
                _restart("f")
        except KeyboardInterrupt:  # it was meant for a program that has just ended
            pass


if __name__ == "__main__":
    main(os.getenv("START") or "h")
