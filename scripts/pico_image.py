"""Build MicroPython for the Raspberry Pi Pico, unmodified, for the emulated board of the test bench."""

import os
import shutil

import debian_archive
from workshop import TOOLS, announce, make, run

IMAGE = TOOLS / "pico/firmware.bin"

_PACKAGES = ("cmake", "g++", "gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "libstdc++-arm-none-eabi-newlib")
_FOLDERS = ("drivers", "extmod", "lib", "mpy-cross", "ports/rp2", "py", "shared", "tools")
_LIBRARIES = ("mbedtls", "pico-sdk", "tinyusb")  # which Debian packages apart


def provide() -> None:
    if IMAGE.exists():
        return
    debian_archive.install(*_PACKAGES)
    micropython = debian_archive.source("micropython")
    tree = IMAGE.with_name("micropython")  # a copy, so that the other ports do not see these libraries
    shutil.rmtree(tree, ignore_errors=True)
    make(micropython / "mpy-cross", "COPT=-O0", "CWARN=")
    for folder in _FOLDERS:
        shutil.copytree(micropython / folder, tree / folder)
    for library in _LIBRARIES:
        (tree / "lib" / library).rmdir()
        (tree / "lib" / library).symlink_to(os.path.relpath(debian_archive.source(library), tree / "lib"))
    (tree / "lib/micropython-lib/README.md").touch()  # the build takes it as a sign that the folder is there

    announce("Building MicroPython for the Pico")
    manifest, build = tree / "manifest.py", tree / "ports/rp2/build"
    manifest.write_text('freeze("$(PORT_DIR)/modules")\n')
    options = ("-DMICROPY_BOARD=RPI_PICO", "-DPICO_NO_PICOTOOL=1", f"-DMICROPY_FROZEN_MANIFEST={manifest}")
    run("cmake", "-S", build.parent, "-B", build, *options)
    make(build)
    shutil.copyfile(build / IMAGE.name, IMAGE)
    shutil.rmtree(tree)
