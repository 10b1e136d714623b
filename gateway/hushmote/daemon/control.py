"""The control socket: a call of an action as a line of JSON, and a line back.

Only the site's owner can open it. Both sides take the types from the action's annotations.
"""

import asyncio
import inspect
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, get_type_hints

import msgspec

from hushmote.actions.context import Action, Arguments, Perform, Result
from hushmote.errors import UserError
from hushmote.site.folder import Site

log = logging.getLogger(__name__)

_NAME = "control.sock"
_LONGEST_LINE = 16 << 20
# It must not say "try again": a second `import --undo` would take back another import.
_NO_ANSWER = (
    "the gateway stopped before it answered, but the work may have been done. "
    "Before you repeat the command, look at the audit log in `hushmote report`."
)


class Call(Protocol):
    """Calls an action from a command."""

    def __call__(
        self, action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result: ...


@contextmanager
def _address(site: Site) -> Iterator[str]:
    """A socket's path may have only 107 bytes, and a site's folder may lie deeper than that."""
    folder = os.open(site.folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{_NAME}"
    finally:
        os.close(folder)


async def serve(site: Site, perform: Perform) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The caller may go, or send a line with no end; the gateway may stop.
        with suppress(ConnectionError, ValueError, asyncio.CancelledError):
            while line := await reader.readline():
                writer.write(await _answer(line, perform))
                await writer.drain()
        writer.close()

    path = site.folder / _NAME
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as sock, _address(site) as address:
        sock.bind(address)
        path.chmod(0o600)  # before it listens
        server = await asyncio.start_unix_server(converse, sock=sock, limit=_LONGEST_LINE)
        try:
            await asyncio.get_running_loop().create_future()
        finally:
            server.close()
            path.unlink(missing_ok=True)


class _Request(msgspec.Struct):
    action: str
    arguments: dict[str, msgspec.Raw]


class _Answer(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str = ""


async def _answer(line: bytes, perform: Perform) -> bytes:
    try:
        request = msgspec.json.decode(line, type=_Request)
        action = await asyncio.to_thread(_find, request.action)
        types = get_type_hints(action)
        arguments = {name: _decoded(raw, types[name]) for name, raw in request.arguments.items()}
        return _line({"result": await perform(action, **arguments)})
    except (UserError, OSError, msgspec.ValidationError) as error:
        return _line({"error": str(error) or type(error).__name__})
    except Exception:  # it costs this request, never a reading
        log.exception("a request on the control socket could not be followed")
        return _line(
            {"error": "the gateway could not follow the request. If you have just upgraded, restart it."}
        )


def _find(name: str) -> Action[..., object]:
    from hushmote.actions.registry import ACTIONS  # loaded at the first call, and off the event loop

    return ACTIONS[name]


@contextmanager
def connect(site: Site) -> Iterator[Call]:
    """Gives a function that performs an action in the running gateway."""

    def call(
        action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        _, *arguments = inspect.signature(action).bind(None, *args, **kwargs).arguments.items()
        try:
            request = _line({"action": action.__name__, "arguments": dict(arguments)})
        except UnicodeEncodeError:
            raise UserError("the command holds text that is not valid UTF-8") from None
        try:
            stream.write(request)
            stream.flush()
            answer = msgspec.json.decode(stream.readline(), type=_Answer)
        except (ConnectionError, msgspec.DecodeError):
            raise UserError(_NO_ANSWER) from None
        if answer.error:
            raise UserError(answer.error)
        result: Result = _decoded(answer.result, get_type_hints(action)["return"])
        return result

    with socket.socket(socket.AF_UNIX) as sock:
        with _address(site) as address:
            sock.connect(address)
        with sock.makefile("rwb") as stream:
            yield call


def _line(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_from_numpy) + b"\n"


def _decoded(raw: msgspec.Raw, kind: Any) -> Any:
    return msgspec.json.decode(raw, type=kind, dec_hook=_to_array)


def _from_numpy(value: Any) -> object:
    """An array travels as its type and its bytes."""
    return (value.dtype.str, value.tobytes()) if value.ndim else value.item()


def _to_array(kind: type, value: object) -> object:
    import numpy as np

    dtype, data = msgspec.convert(value, tuple[str, bytes])
    return np.frombuffer(data, dtype)
