"""The control socket: an action to a line of JSON, and a line back. Only the site's owner can open it."""

import asyncio
import json
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hushmote.errors import UserError
from hushmote.site.folder import Site

log = logging.getLogger(__name__)

_NAME = "control.sock"
_LONGEST_LINE = 16 << 20

Perform = Callable[[str, dict[str, Any]], Awaitable[Any]]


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
                writer.write(json.dumps(await _answer(line, perform)).encode() + b"\n")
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


async def _answer(line: bytes, perform: Perform) -> dict[str, Any]:
    try:
        request = json.loads(line)
        return {"result": await perform(request["action"], request["arguments"])}
    except (UserError, OSError) as error:
        return {"error": str(error)}
    except Exception:  # it costs this request, never a reading
        log.exception("a request on the control socket could not be followed")
        return {"error": "the gateway could not follow the request. If you have just upgraded, restart it."}


@contextmanager
def connect(site: Site) -> Iterator[Callable[..., Any]]:
    """Gives a function that performs an action in the running gateway."""

    def call(action: str, **arguments: Any) -> Any:
        try:
            stream.write(json.dumps({"action": action, "arguments": arguments}).encode() + b"\n")
            stream.flush()
            answer = json.loads(stream.readline())
        except (ConnectionError, ValueError):
            raise UserError("the gateway stopped before it answered. Run the command again.") from None
        if "error" in answer:
            raise UserError(answer["error"])
        return answer["result"]

    with socket.socket(socket.AF_UNIX) as sock:
        with _address(site) as address:
            sock.connect(address)
        with sock.makefile("rwb") as stream:
            yield call
