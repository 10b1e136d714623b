"""A board's REPL and files, through mpremote. One connection does it all, and no secret touches a disk."""

import ast
import base64
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport
from serial import SerialTimeoutException

from hushmote.errors import UserError
from hushmote_tools.flashing.ports import NoPort, is_uart, other_users, usable_port

_CTRL_A, _CTRL_C, _CTRL_D = b"\x01", b"\x03", b"\x04"
_RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_KNOCK = b"\r" + _CTRL_C + b"\r" + _CTRL_A
# A chip's own USB port hears no Ctrl-C once its few hundred bytes of input are full, so it needs a slow pace.
_KNOCK_S = 0.05
_QUICK_KNOCK_S = 0.004  # a board that wakes from light sleep for one sample listens for only 10 to 15 ms
_ANSWER_S = 60
_CHUNK_BYTES = 1024


class NoAnswer(UserError):
    pass


class Console:
    def __init__(self, port: str, transport: SerialTransport) -> None:
        self.port = port
        self._transport = transport

    def call(self, function: str, *arguments: object) -> Any:
        """Runs one of on_board.py's functions."""
        with self._explaining():
            return self._evaluate(f"{function}(*{arguments!r})")

    def load(self, file: str) -> None:
        """Defines the functions of one of this package's MicroPython files on the board."""
        with self._explaining():
            self._transport.exec((files(__package__) / file).read_bytes())

    def read(self, path: str) -> bytes:
        with self._explaining():
            return bytes(self._transport.fs_readfile(path, _CHUNK_BYTES))

    def write(self, path: str, data: bytes) -> None:
        """As Base64, which is less than half as long as the `repr` that mpremote would send."""
        with self._explaining():
            self._transport.exec(f"from binascii import a2b_base64 as d\nf = open({path!r}, 'wb')")
            for at in range(0, len(data), _CHUNK_BYTES):
                self._transport.exec(f"f.write(d({base64.b64encode(data[at : at + _CHUNK_BYTES])!r}))")
            self._transport.exec("f.close()")

    def reset(self) -> None:
        with self._explaining():
            self._transport.exec_raw_no_follow("import time; time.sleep_ms(100); machine.reset()")

    def printed(self) -> bytes:
        """What the board has printed since the last call, while its port lasts."""
        with suppress(OSError):
            return bytes(self._transport.serial.read(self._transport.serial.in_waiting))
        return b""

    def close(self) -> None:
        with suppress(OSError):
            self._transport.close()
        self._transport.serial.close()

    def take_over(self) -> None:
        """Starts a fresh interpreter, in which main.py has not run."""
        with self._explaining():
            self._transport.serial.write(_CTRL_D)
            self._transport.serial.read_until(b"soft reboot")
            # mpremote's own way in waits in vain on a boot.py that loops, or on a damaged file system.
            if not self.knock(time.monotonic() + _ANSWER_S):
                raise TransportError("no prompt after a soft reset")
        self.load("on_board.py")
        self.call("hold_still")

    def knock(self, until: float, quickly: bool = False) -> bool:
        """Interrupts whatever runs, again and again, since a sleeping board hears nothing.

        A chip's own USB port takes no bytes while it sleeps, so nothing here waits for a write.
        """
        line, heard = self._transport.serial, b""
        with suppress(OSError, termios.error):
            line.timeout = line.write_timeout = _QUICK_KNOCK_S if quickly else _KNOCK_S
            while _RAW_PROMPT not in heard and time.monotonic() < until:
                with suppress(SerialTimeoutException):
                    if not line.out_waiting:
                        line.write(_KNOCK)
                heard = heard[-len(_RAW_PROMPT) :] + line.read(4096)
            if _RAW_PROMPT not in heard:
                line.reset_output_buffer()  # or else Linux takes 30 s to close the port
        if _RAW_PROMPT not in heard:
            return False
        with self._explaining():
            # Each knock that was still on its way gets an answer too. Until then, the board may have no
            # room for more.
            line.timeout, until = _KNOCK_S, time.monotonic() + _ANSWER_S
            while line.read(4096) and time.monotonic() < until:
                pass
            line.timeout = line.write_timeout = _ANSWER_S
            line.write(b"print('in' + 'step')" + _CTRL_D)
            line.read_until(b"instep")  # mpremote reads on from here to the prompt
        return True

    def _evaluate(self, expression: str) -> Any:
        output, error = self._transport.exec_raw(f"print(repr({expression}))", _ANSWER_S)
        if error:
            raise TransportExecError(output, error.decode())
        return ast.literal_eval(output.decode().strip().rpartition("\n")[2])

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except TransportExecError as error:
            reason = error.error_output.strip().rpartition("\n")[2]
            raise UserError(f"the board on {self.port} failed with {reason}. Flash it again.") from None
        except (TransportError, OSError) as error:
            raise UserError(
                f"the board on {self.port} stopped answering, or cannot use its flash ({error}). "
                "Check its cable and its supply, and flash it again."
            ) from None


def open_console(named_port: str | None, patience_s: float, asleep: bool = False) -> Console:
    """Stops whatever the board is running. The caller closes the console."""
    until = time.monotonic() + patience_s
    while True:
        try:
            port = usable_port(named_port)
            console = Console(port, SerialTransport(port))
        except NoPort:
            if time.monotonic() >= until:
                raise
            time.sleep(_KNOCK_S)
            continue
        except TransportError:
            raise NoPort(f"{port} went away as it was being opened. Check the cable.") from None
        with ExitStack() as stack:
            stack.callback(console.close)
            if console.knock(until, asleep and is_uart(port)):
                console.take_over()
                stack.pop_all()
                return console
        if time.monotonic() >= until:
            raise NoAnswer(_silence(port))
        time.sleep(_KNOCK_S)


def _silence(port: str) -> str:
    users = other_users(port)
    return (
        f"no MicroPython answers on {port}. If the board has none, add --image with the .bin file for its "
        "chip from micropython.org/download. If it is asleep, press its reset button as you try again."
        + (f" The port is also open in {users}, which may be taking the answers." if users else "")
    )
