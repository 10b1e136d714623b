"""The [http] table of site.toml."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from hushmote.config.table import Table

DEFAULT_PORT = 8470
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{20,500}")  # the characters of a bearer token in RFC 6750
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_MAKE_A_TOKEN = "Make one with `openssl rand -hex 24`"


@dataclass(frozen=True)
class HttpConfig:
    listen: tuple[str, ...] = ("127.0.0.1",)
    port: int = DEFAULT_PORT
    token: str = field(default="", repr=False)
    hosts: frozenset[str] = frozenset()  # further names by which the gateway is reached
    certificate: tuple[Path, Path] | None = None  # and its key

    @property
    def scheme(self) -> str:
        return "https" if self.certificate else "http"


def read(root: Table) -> HttpConfig:
    table = root.table("http")
    table.allow("listen", "port", "token", "hosts", "cert_file", "key_file")
    token = table.text("token", "")
    if "token" in table and not _TOKEN.fullmatch(token):
        table.fail("token", f"must be 20 to 500 letters, digits or any of -._~+/=. {_MAKE_A_TOKEN}")
    listen = tuple(dict.fromkeys(_address(table, each) for each in table.texts("listen")))
    hosts = frozenset(_host(table, each) for each in table.texts("hosts"))
    if not token and not all(ip_address(each).is_loopback for each in listen):
        table.fail("listen", f"lets other machines in, so it needs `token` too. {_MAKE_A_TOKEN}")
    if not token and hosts:  # such as a proxy's, which passes on strangers' requests from loopback
        table.fail("hosts", f"lets other machines in, so it needs `token` too. {_MAKE_A_TOKEN}")
    cert_file, key_file = table.file("cert_file"), table.file("key_file")
    if key_file and not cert_file:
        table.fail("key_file", "needs `cert_file` too")
    port = table.whole("port", 1, 65535, DEFAULT_PORT)
    certificate = (cert_file, key_file or cert_file) if cert_file else None
    return HttpConfig(listen or HttpConfig.listen, port, token, hosts, certificate)


def _address(table: Table, text: str) -> str:
    try:
        return str(ip_address("127.0.0.1" if text.lower() == "localhost" else text))
    except ValueError:
        table.fail("listen", 'must be an IP address, or "0.0.0.0" for all. The port has its own setting')


def _host(table: Table, text: str) -> str:
    if not _HOST.fullmatch(name := text.lower().removesuffix(".")):
        table.fail("hosts", f'"{text}" must be just a name in ASCII, like "sensors.example.org"')
    return name
