"""Who may ask. Above all, not another web page that is open in the owner's browser."""

import asyncio
import hmac
import os
import re
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from weakref import WeakSet

from aiohttp import web

from hushmote.config.http import HttpConfig
from hushmote.errors import UserError
from hushmote.site.people import Person, Role, holder_of, owners_key
from hushmote.web.route import Refusal, Route

# With no CORS header among them, a browser keeps every answer from other pages' scripts.
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+?)\.?)(?::[0-9]+)?")
_TOKEN_ADVICE = "Send the `token` of [http] in the header `Authorization: Bearer TOKEN`, never in the URL."

Address = tuple[str, int]

_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"  # as Java's sockets have it


class Guard:
    def __init__(self, config: HttpConfig, folder: Callable[[], Path | None]) -> None:
        self._folder = folder
        self._token = config.token
        self._own_connections = WeakSet[asyncio.BaseTransport]()
        self._names = {"localhost", *config.hosts}
        if config.token:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    async def check(self, request: web.Request, route: Route | None) -> Person | None:
        """Gives the person whose key came with the request, if one did."""
        host, is_public = request.headers.get("Host", "").lower(), bool(route and route.public)
        if not self._is_ours(host):
            advice = "Use its address, or add the name to `hosts` under [http] in site.toml."
            raise Refusal(403, f'this gateway does not answer to the host "{host}". {advice}')
        followed_a_link = request.headers.get("Sec-Fetch-Dest") == "document"
        if not _is_from_own_page(request, host, is_public and followed_a_link):
            # A link in a mail gets the locked page, which says nothing. Its script then asks with the key.
            status = 401 if followed_a_link and (request.method, request.path_qs) == ("GET", "/") else 403
            raise Refusal(status, "another web page made this request. Only the gateway's own pages may.")
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        bearer = offered.strip() if scheme.lower() == "bearer" else None
        has_token = _is_same(bearer, self._token)
        person = self._holder(bearer) if bearer and not has_token else None
        if route and route.owners:
            _check_role(person, route)
        if is_public or has_token or person:
            return person
        if self._token:
            problem = "this gateway needs a token" if bearer is None else "the token is wrong"
        elif await self._is_own_user(request):
            return None
        else:
            problem = "this gateway has no token, so it answers only its own user. Give it one in site.toml"
        raise Refusal(401, f"{problem}. {_TOKEN_ADVICE}", {"WWW-Authenticate": "Bearer"})

    def _holder(self, key: str) -> Person | None:
        """The files are read each time, so a link stops working the moment that it is revoked."""
        if _is_same(key, owners_key(folder := self._folder())):
            return Person("", Role.OWNER)
        try:
            return holder_of(folder, key) if folder else None
        except UserError:  # a damaged file lets nobody in, and `hushmote share` says so
            return None

    async def _is_own_user(self, request: web.Request) -> bool:
        """Looked up once for each connection, off the event loop."""
        if (transport := request.transport) and transport not in self._own_connections:
            ends = (transport.get_extra_info(name)[:2] for name in ("peername", "sockname"))
            if await asyncio.to_thread(is_own_user, *ends):
                self._own_connections.add(transport)
        return transport in self._own_connections

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of their own at this machine, but cannot rebind an address.

        The port is not compared, since a tunnel or a container may change it.
        """
        if not (found := _AUTHORITY.fullmatch(host)):
            return False
        try:
            return ip_address(found["ipv6"] or found["name"]).is_loopback or bool(self._token)
        except ValueError:
            return found["name"] in self._names


def _check_role(person: Person | None, route: Route) -> None:
    if not person:
        advice = "Run `hushmote dashboard` on the gateway, and open the link that it prints."
        raise Refusal(403, f"only the owner can change this. {advice}")
    if person.role is Role.READER or (person.role is Role.RESPONDER and not route.responders):
        raise Refusal(403, f"the link of {person.name} does not allow this. Ask the site's owner.")


def _is_same(offered: str | None, secret: str) -> bool:
    return bool(secret) and hmac.compare_digest((offered or "").encode(errors="replace"), secret.encode())


def _is_from_own_page(request: web.Request, host: str, followed_a_link: bool) -> bool:
    """Or from no page at all. A browser sends no Origin for an image or a link, but does say whose it is."""
    if any(
        origin.lower() not in (f"http://{host}", f"https://{host}")
        for origin in request.headers.getall("Origin", ())
    ):
        return False
    return followed_a_link or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")


def is_own_user(client: Address, server: Address) -> bool:
    """Is a client on loopback the gateway's own user, or root? Both can read the site anyway.

    Only Linux says, in its tables of sockets. Elsewhere the answer is no.
    """
    for table, prefix in (("tcp", b""), ("tcp6", _IPV4_IN_IPV6)):
        ends = f" {_as_listed(client, prefix)} {_as_listed(server, prefix)} "
        with suppress(OSError), Path("/proc/net", table).open() as lines:
            for fields in (line.split() for line in lines if ends in line):
                if fields[9] != "0":  # a socket that has been closed has no inode, and passes for root's
                    return int(fields[7]) in (os.geteuid(), 0)
    return False


def _as_listed(address: Address, prefix: bytes) -> str:
    packed = ip_address(address[0]).packed
    packed = prefix + packed if len(packed) == 4 else packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return f"{''.join(f'{word:08X}' for word in words)}:{address[1]:04X}"
