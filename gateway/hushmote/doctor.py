"""What `hushmote doctor` looks at. It changes nothing."""

import asyncio
import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from hushmote.actions.context import Health
from hushmote.actions.queries import health
from hushmote.config.mqtt import MqttConfig
from hushmote.config.settings import SiteConfig
from hushmote.daemon.clock import Clock
from hushmote.daemon.config_loader import LoadedConfig
from hushmote.daemon.control import connect
from hushmote.daemon.health import LOW_DISK_BYTES
from hushmote.errors import UserError
from hushmote.links.udp import UdpLink
from hushmote.mqtt.connection import Connection
from hushmote.series.damage import problem_with
from hushmote.site.folder import Site
from hushmote.store.store import Store

INTERFACES = Path("/sys/class/net")


class Finding(NamedTuple):
    subject: str
    problem: str = ""  # with what to do about it
    remark: str = ""  # on something that is in order


def run_checks(
    site: Site, check_settings: Callable[[Site], tuple[list[str], LoadedConfig | None]]
) -> Iterator[Finding]:
    """The tools supply `check_settings`, since it includes all that `flash` would check."""
    yield Finding("permissions", _permissions(site))
    problems, declared = check_settings(site)
    yield from (Finding("settings", problem) for problem in problems or [""])
    if declared:
        yield from _who_is_told(declared.config)
        yield from _parts(site, declared)
        if any(isinstance(link, UdpLink) for link in declared.links.values()):
            yield from _wifi_power_saving()
    in_step = Clock().is_synchronised()
    yield Finding("clock", "" if in_step else "nothing keeps it in step. Run `sudo timedatectl set-ntp true`")
    yield Finding("disk", _disk(site))
    yield Finding("store", _store(site))


def _permissions(site: Site) -> str:
    secrets = [
        path for path in (site.config_file, site.store_file, *site.keys_folder.glob("*")) if path.exists()
    ]
    for path in (site.folder, *secrets):
        if not os.access(path, os.R_OK | os.W_OK):
            return f"you cannot read and write {path}. Run this as the site's owner, or change its owner"
    if site.folder.stat().st_mode & 0o022 or (
        site.folder.stat().st_mode & 0o011 and any(path.stat().st_mode & 0o066 for path in secrets)
    ):
        return (
            f"other users can get at the site's keys or passwords. Run `chmod 700` on {site.folder.resolve()}"
        )
    return ""


def _who_is_told(config: SiteConfig) -> Iterator[Finding]:
    advice = "`notify` under [alerts] in site.toml"
    if config.alerts.urls:
        yield Finding("alerts", remark="`hushmote alerts --test` tries them")
    elif config.mqtt:
        yield Finding("alerts", remark=f"they go only to the broker. To reach a person, give {advice}")
    elif config.nodes or config.devices:
        yield Finding("alerts", f"nobody is told of them. Give {advice}")


def _parts(site: Site, declared: LoadedConfig) -> Iterator[Finding]:
    """A running gateway holds the ports, and knows best."""
    if running := _health(site):
        for name, problem in running.parts.items():
            yield Finding(name, problem)
        return
    yield Finding("gateway", "it is not running. Start it with `hushmote run`, or see `hushmote service`")
    for name, link in declared.links.items():
        table = declared.config.links[name]
        if isinstance(link, UdpLink):
            yield Finding(f"link {name}", _port(link.listen, link.port, socket.SOCK_DGRAM))
        elif "serial" in table:
            yield Finding(f"link {name}", _serial(Path(table.text("serial"))))
    if http := declared.config.http:
        yield Finding("HTTP", max(_port(address, http.port, socket.SOCK_STREAM) for address in http.listen))
    if declared.config.mqtt:
        yield Finding("broker", asyncio.run(_broker(declared.config.mqtt)))


def _wifi_power_saving() -> Iterator[Finding]:
    """It holds a node's frame back for up to half a second, while the node listens at about 100 mA."""
    iw = shutil.which("iw", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")
    for interface in sorted(path.parent for path in INTERFACES.glob("*/wireless")):
        if not iw or (interface / "operstate").read_text().strip() != "up":
            continue
        command = [iw, "dev", interface.name, "get", "power_save"]
        if subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()[-1:] == ["on"]:
            advice = "Run `sudo nmcli connection modify NAME wifi.powersave disable`, and reconnect"
            remark = f"it saves power, so Wi-Fi nodes spend more on waiting for receipts. {advice}"
            yield Finding(f"Wi-Fi {interface.name}", remark=remark)


def _health(site: Site) -> Health | None:
    try:
        with connect(site) as call:
            return call(health)
    except (OSError, UserError):
        return None


def _port(address: str, port: int, kind: socket.SocketKind) -> str:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind) as sock:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
            sock.bind((address, port))
    except OSError as error:
        return f"cannot listen on port {port} of {address} ({error.strerror}). Free it, or choose another"
    return ""


def _serial(device: Path) -> str:
    if not device.exists():
        return f"there is no {device}. Plug it in; /dev/serial/by-id lists what is there"
    if not os.access(device, os.R_OK | os.W_OK):
        return f"you may not use {device}. Run `sudo usermod -aG dialout $USER`, and log in again"
    return ""


async def _broker(config: MqttConfig) -> str:
    connection = Connection(config, role="-doctor")
    try:
        await connection.open()
    except OSError as error:
        return f"no connection to {config.host}:{config.port} ({str(error) or 'no answer'}). Check [mqtt]"
    finally:
        connection.close()
    return ""


def _disk(site: Site) -> str:
    """An upgrade or a restore needs room for a second store."""
    store_bytes = site.store_file.stat().st_size if site.store_file.exists() else 0
    free_bytes, wanted_bytes = shutil.disk_usage(site.folder).free, LOW_DISK_BYTES + store_bytes
    if free_bytes < wanted_bytes:
        return f"{free_bytes // 10**6} MB are free, and {wanted_bytes // 10**6} MB should be. Make room"
    return ""


def _store(site: Site) -> str:
    try:
        if problem := problem_with(site.store_file):
            return problem
        Store.for_reading(site.store_file).close()
    except UserError as error:
        return str(error)
    return ""
