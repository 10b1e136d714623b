"""Listens, and holds every request to the limits that keep the rest of the gateway running."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, MutableMapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, cast

from aiohttp import web
from aiohttp.http_exceptions import LineTooLong
from aiohttp.typedefs import Handler
from cachetools import TTLCache

from hushmote.config.http import HttpConfig
from hushmote.errors import UserError
from hushmote.web.backend import Backend
from hushmote.web.guard import HEADERS, Guard
from hushmote.web.openapi import ALL_GROUPS
from hushmote.web.route import BACKEND, CALLER, Group, Refusal, Route, refused
from hushmote.web.tls import server_context

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 128  # the store and the links need file descriptors too
MOST_BODY_BYTES = 256_000
MOST_URL_BYTES = 16_000
PATIENCE_S = 30  # for each of: a request's headers, its body, its turn, and the taking of its answer

_BACKLOG = 64
_HANDSHAKE_S = 10
_RETRY = {"Retry-After": "1"}


@asynccontextmanager
async def listening(config: HttpConfig, backend: Backend) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    app = application(config, backend, ALL_GROUPS)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.2)
    tls: dict[str, Any] = {}
    if config.certificate:
        tls = {"ssl": server_context(*config.certificate), "ssl_handshake_timeout": _HANDSHAKE_S}
    handshakes: MutableMapping[object, None] = TTLCache(MOST_CONNECTIONS, _HANDSHAKE_S)

    def accept() -> _Connection:
        """aiohttp counts a connection only after its handshake. If this raises, asyncio drops the socket."""
        if len(handshakes) >= MOST_CONNECTIONS:
            raise ConnectionRefusedError
        return _Connection(cast(web.Server, runner.server), handshakes)

    try:
        await runner.setup()
        listener = await loop.create_server(accept, config.listen, config.port, backlog=_BACKLOG, **tls)
        try:
            yield
        finally:
            listener.close()
    finally:
        await runner.cleanup()


def application(config: HttpConfig, backend: Backend, groups: Sequence[Group]) -> web.Application:
    routes = {route.handler: route for group in groups for route in group.routes}
    guard = Guard(config, lambda: backend.config().folder)
    pages = {route.handler: group.refusal_page for group in groups for route in group.routes}
    any_page = next(filter(None, pages.values()), None)
    turns = dict[object, asyncio.Semaphore]()
    for group in groups:  # each has its own, so that slow queries hold up no other route
        turns |= dict.fromkeys((each.handler for each in group.routes), asyncio.Semaphore(group.most_at_work))

    @web.middleware
    async def attend(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = routes.get(request.match_info.handler)
        is_browsing = "text/html" in request.headers.get("Accept", "")
        try:
            if is_browsing and (address := _signed_in_address(request)):
                return await _send(request, web.Response(status=307, headers={"Location": address}))
            request[CALLER] = await guard.check(request, route)
            await _receive(request, route)
            async with _turn(turns[request.match_info.handler]):
                return await _send(request, await handler(request))
        except Exception as error:
            # A browser that asks for an unknown address gets a page too.
            worded = pages.get(request.match_info.handler, any_page if is_browsing else None) or refused
            return await _send(request, worded(_as_refusal(error, route)))

    app = web.Application(middlewares=[attend], client_max_size=MOST_BODY_BYTES)
    app[BACKEND] = backend
    # By default aiohttp matches no part of a path that holds a brace, as a name may.
    app.add_routes(
        web.route(it.method, it.path.replace("}", ":[^/]+}"), it.handler) for it in routes.values()
    )
    app.on_response_prepare.append(_add_headers)
    app.cleanup_ctx.extend(group.lifetime for group in groups if group.lifetime)
    return app


def _signed_in_address(request: web.Request) -> str | None:
    """A browser keeps its key for one origin, so `localhost` moves to the address of its link."""
    is_typed = request.headers.get("Sec-Fetch-Site") == "none" and not request.secure
    is_local = request.get_extra_info("sockname", ("",))[0] == "127.0.0.1"
    if is_typed and is_local and (found := re.fullmatch(r"localhost(:\d+)?", request.host)):
        return f"http://127.0.0.1{found[1] or ''}{request.raw_path}"
    return None


async def _receive(request: web.Request, route: Route | None) -> None:
    """The body is read before the request takes a turn, so a slow sender holds up nobody."""
    if isinstance(missed := request.match_info.http_exception, web.HTTPMethodNotAllowed):
        allowed = missed.headers["Allow"]
        raise Refusal(405, f"{request.path} takes {allowed}, not {request.method}", {"Allow": allowed})
    if not route:
        raise Refusal(404, f"there is nothing at {request.path}. /api/openapi.json lists what there is.")
    route.check(request)
    if not route.takes:
        return
    if request.content_type not in route.takes or "Content-Encoding" in request.headers:
        raise Refusal(415, f"send the body as {' or '.join(route.takes)}, and uncompressed")
    try:
        await asyncio.wait_for(request.read(), PATIENCE_S)
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, f"the body is larger than the limit of {MOST_BODY_BYTES // 1000} kB") from None
    except (TimeoutError, web.RequestPayloadError, ConnectionError):
        raise Refusal(408, f"the whole body did not arrive within {PATIENCE_S} s") from None


@asynccontextmanager
async def _turn(turns: asyncio.Semaphore) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE_S):
            await turns.acquire()
    except TimeoutError:
        raise Refusal(503, "the gateway is busy with other requests. Try again.", _RETRY) from None
    try:
        yield
    finally:
        turns.release()


async def _send(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    try:
        async with asyncio.timeout(PATIENCE_S):
            await response.prepare(request)
            await response.write_eof()
    except (TimeoutError, ConnectionError):
        request.protocol.force_close()
    return response


def _as_refusal(error: Exception, route: Route | None) -> Refusal:
    if isinstance(error, UserError):
        return error if isinstance(error, Refusal) else Refusal(400, str(error))
    log.error("a request for %s failed", route and route.path, exc_info=error)
    return Refusal(500, "the gateway could not answer. Its log says why.")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


class _Connection(web.RequestHandler):
    def __init__(self, server: web.Server, handshakes: MutableMapping[object, None]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            keepalive_timeout=PATIENCE_S,
            access_log=None,  # type: ignore[arg-type]  # None is documented, and turns it off
            max_line_size=MOST_URL_BYTES,
            auto_decompress=False,
            lingering_time=1,
        )
        self._server = server
        self._handshakes = handshakes
        handshakes[self] = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._handshakes.pop(self, None)
        self._socket = cast(asyncio.Transport, transport)
        # So an answer counts as sent only when it has gone. TLS stalls at 0.
        self._socket.set_write_buffer_limits(1)
        if len(self._server.connections) > MOST_CONNECTIONS:
            self._socket.abort()

    def force_close(self) -> None:
        """A plain close would wait for ever on a client that does not read."""
        super().force_close()
        self._socket.abort()

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """For what cannot be parsed. aiohttp would log and echo the bad line, which may hold the token."""
        problem = "this is not valid HTTP. Use http://, and percent-encode spaces and the like in the URL."
        if isinstance(exc, LineTooLong):
            problem = "the URL or a header is too long. Send a long query with POST."
        response = refused(Refusal(status, problem))
        response.headers.update(HEADERS)
        response.force_close()
        return response
