"""Finds a board's serial port, and says why one cannot be opened."""

import errno
import grp
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError

BY_PATH = Path("/dev/serial/by-path")

_BRIDGE_MAKERS = (0x0403, 0x067B, 0x10C4, 0x1A86)  # FTDI, Prolific, Silicon Labs and WCH


class NoPort(UserError):
    """A board whose USB is in the chip has no port while it sleeps."""


def usable_port(named: str | None) -> str:
    port = named or _only_usb_port()
    try:
        serial.Serial(port, 115_200, exclusive=True).close()
    except serial.SerialException as error:
        raise _explained(port, error.errno) from None
    return port


def is_uart(port: str) -> bool:
    """Does it lead to the chip's UART, and not to the chip's own USB?"""
    makers = [each.vid for each in comports() if each.device == os.path.realpath(port)]
    return all(maker is None or maker in _BRIDGE_MAKERS for maker in makers)


def by_socket(port: str) -> str:
    """The port's name by the USB socket that it is in, where the system has one.

    An S3's boot loader is another USB device than its MicroPython, with another name and maybe number.
    """
    names = sorted(BY_PATH.iterdir()) if BY_PATH.is_dir() else []
    return next((str(name) for name in names if name.resolve() == Path(port).resolve()), port)


def port_clear_of_links(named: str | None, config: SiteConfig) -> str | None:
    """A bridge looks like any other board, and must not be taken for the one to flash."""
    taken = _links_by_port(config)
    if named and (link := taken.get(os.path.realpath(named))):
        raise UserError(f"{named} belongs to the site's link `{link}`. Choose another --port.")
    return named or (_only_usb_port(taken) if taken else None)


def boards_plugged_in(config: SiteConfig) -> set[str]:
    """The USB serial ports that no link of the site uses."""
    return {port.split()[0] for port in _usb_ports(_links_by_port(config))}


def _links_by_port(config: SiteConfig) -> dict[str, str]:
    links = {name: table.text("serial") for name, table in config.links.items() if "serial" in table}
    return {os.path.realpath(port): name for name, port in links.items()}


def other_users(port: str) -> str:
    """The programs that have the port open, as far as this user may see them."""
    device, users = os.path.realpath(port), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            opened = (os.path.realpath(descriptor) for descriptor in (process / "fd").iterdir())
            if int(process.name) != os.getpid() and device in opened:
                users.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return ", ".join(users)


def _usb_ports(taken: Collection[str] = ()) -> list[str]:
    ports = [each for each in comports() if each.vid is not None and each.device not in taken]
    return sorted(f"{each.device} ({each.description})" for each in ports)


def _only_usb_port(taken: Collection[str] = ()) -> str:
    ports = _usb_ports(taken)
    if not ports:
        but = " but the gateway's own" if taken else ""
        raise NoPort(f"no USB serial port was found{but}. Plug the board in with a cable that carries data.")
    if len(ports) > 1:
        raise UserError(f"there are several serial ports: {', '.join(ports)}. Choose one with --port.")
    return ports[0].split()[0]


def _explained(port: str, code: int | None) -> UserError:
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return NoPort(f"there is no port {port}. USB serial ports here: {', '.join(_usb_ports()) or 'none'}.")
    if code in (errno.EBUSY, errno.EAGAIN):
        user = other_users(port) or "another program"
        return UserError(f"{port} is busy: {user} has it open. Close that, and try again.")
    if code in (errno.EACCES, errno.EPERM):
        return UserError(f"you are not permitted to use {port}. {_how_to_be_permitted(port)}")
    return UserError(f"{port} is not a serial port{f' ({os.strerror(code)})' if code else ''}.")


def _how_to_be_permitted(port: str) -> str:
    with suppress(OSError, KeyError):
        status = Path(port).stat()
        if status.st_gid and status.st_mode & 0o060 == 0o060:
            group = grp.getgrgid(status.st_gid).gr_name
            return f"Run `sudo usermod -aG {group} $USER`, and then log in again."
    return "Ask its owner for leave to read and write it."
