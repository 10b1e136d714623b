"""Put the outside programs that the tests and the demo need into `.tools/bin`."""

import argparse
import os
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import debian_archive
import pico_image
import qemu_image
from workshop import BIN, TOOLS, StepError, announce, link, make, run, session

MICROPYTHON_CHECK = """
import binascii, cryptolib, deflate, json, os, select, socket, sys, time
from hashlib import sha256
from vfs import VfsLfs2
assert sys.implementation._mpy & 0xFF == 6
"""

# Debian's source leaves out the bundled libraries. Of those only AES is wanted, and the system has it.
UNIX_PORT_OPTIONS = (
    "FROZEN_MANIFEST=",
    "MICROPY_PY_BTREE=0",
    "MICROPY_PY_FFI=0",
    "MICROPY_PY_SSL=0",
    "CFLAGS_EXTRA=-Wno-error -g0 -DMICROPY_PY_CRYPTOLIB=1 -DMICROPY_SSL_MBEDTLS=1",
    "LDFLAGS_EXTRA=-lmbedcrypto",
)
CORTEX_A53 = """Features: fp asimd evtstrm crc32 cpuid
CPU implementer: 0x41
CPU architecture: 8
CPU variant: 0x0
CPU part: 0xd03
CPU revision: 4
"""


def on_path(name: str) -> Path | None:
    # Debian keeps Mosquitto in sbin, which is not on an ordinary user's PATH.
    folders = [folder for folder in [*os.get_exec_path(), "/usr/sbin"] if Path(folder).resolve() != BIN]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found).absolute() if found else None


def is_fit_micropython(program: Path) -> bool:
    try:
        run(program, "-X", "heapsize=64k", "-c", MICROPYTHON_CHECK)
    except (StepError, OSError):
        return False
    return True


def provide_micropython() -> None:
    if is_fit_micropython(BIN / "micropython"):
        return
    program = on_path("micropython")
    if not (program and is_fit_micropython(program)):
        debian_archive.install("dpkg-dev", "gcc", "libc6-dev", "libmbedtls-dev")
        port = debian_archive.source("micropython") / "ports/unix"
        announce("Building MicroPython's unix port")
        make(port, *UNIX_PORT_OPTIONS)
        program = port / "build-standard/micropython"
    link(program)


def provide_mosquitto() -> None:
    if (BIN / "mosquitto").exists() and (BIN / "mosquitto_passwd").exists():
        return
    broker, passwd = on_path("mosquitto"), on_path("mosquitto_passwd")
    if not (broker and passwd):
        folder = debian_archive.unpack("mosquitto")
        broker, passwd = folder / "usr/sbin/mosquitto", folder / "usr/bin/mosquitto_passwd"
    link(broker)
    link(passwd)


def provide_qemu() -> None:
    if not (BIN / "qemu-system-arm").exists():
        program = on_path("qemu-system-arm")
        if not program:
            debian_archive.install("qemu-system-arm")
            program = Path("/usr/bin/qemu-system-arm")
        link(program)
    qemu_image.provide_stock_image()


def provide_dbus() -> None:
    """Only the program, for a private bus. The package `dbus` would start a system bus too."""
    if not (BIN / "dbus-daemon").exists():
        program = on_path("dbus-daemon")
        if not program:
            debian_archive.install("dbus-daemon")
            program = Path("/usr/bin/dbus-daemon")
        link(program)


def provide_chromium() -> None:
    if not (BIN / "chromium").exists():
        program = on_path("chromium")
        if not program:
            debian_archive.install("chromium")
            program = Path("/usr/bin/chromium")
        link(program)


def provide_node_red() -> None:
    """The peer of `make bench-gateway`."""
    if not (BIN / "node-red").exists():
        if not on_path("npm"):
            debian_archive.install("npm")
        announce("Installing Node-RED")
        folder = TOOLS / "node-red"
        run("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "node-red@4")
        link(folder / "node_modules/.bin/node-red")


def provide_arm() -> None:
    """Debian's Python for a 64-bit Raspberry Pi, under qemu-user. It can start itself again."""
    if not (program := BIN / "python-aarch64").exists():
        debian_archive.install("qemu-user")
        debian_archive.arm_system(root := TOOLS / "arm", "python3", "libstdc++6")
        # qemu shows the host's /proc/cpuinfo unless the root has one, and LiteRT crashes on an x86's.
        (root / "proc").mkdir(exist_ok=True)
        cores = (f"processor: {number}\n{CORTEX_A53}\n" for number in range(os.cpu_count() or 1))
        (root / "proc/cpuinfo").write_text("".join(cores))
        command = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", root, "-0", program, root / "usr/bin/python3"]
        home = shlex.quote(str(root / "usr"))
        program.write_text(f'#!/bin/sh\nPYTHONHOME={home} exec {shlex.join(map(str, command))} "$@"\n')
        program.chmod(0o755)


def provide_prometheus() -> None:
    """For `make test-prometheus`. Installing Debian's package would start a service."""
    if not (BIN / "prometheus").exists():
        link(on_path("prometheus") or debian_archive.unpack("prometheus") / "usr/bin/prometheus")


def provide_zigbee2mqtt() -> None:
    """For `make bench-zigbee2mqtt`. It opens no serial port there, so nothing needs building."""
    folder = TOOLS / "zigbee2mqtt"
    if not (folder / "node_modules/zigbee2mqtt").exists():
        if not on_path("npm"):
            debian_archive.install("npm")
        announce("Installing Zigbee2MQTT")
        options = "--no-audit", "--no-fund", "--ignore-scripts"
        run("npm", "install", "--prefix", folder, *options, "zigbee2mqtt@2.14.1")


def provide_cc() -> None:
    if not (on_path("cc") and Path("/usr/include/dlfcn.h").exists()):
        debian_archive.install("gcc", "libc6-dev")


def provide_venv() -> None:
    """Debian ships Python without the part that makes virtual environments."""
    if not find_spec("ensurepip"):
        debian_archive.install("python3-venv")


PROVIDERS = {
    "venv": provide_venv,
    "micropython": provide_micropython,
    "mosquitto": provide_mosquitto,
    "qemu": provide_qemu,
    "pico": pico_image.provide,
    "arm": provide_arm,
    "dbus": provide_dbus,
    "cc": provide_cc,
    "chromium": provide_chromium,
    "node-red": provide_node_red,
    "prometheus": provide_prometheus,
    "zigbee2mqtt": provide_zigbee2mqtt,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", choices=PROVIDERS)
    programs = parser.parse_args().programs
    with session():
        for program in programs:
            PROVIDERS[program]()


if __name__ == "__main__":
    main()
