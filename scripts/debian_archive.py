"""Packages and sources from Debian, by way of apt, which checks their signatures."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from workshop import TOOLS, StepError, announce, run

# Debian 13. It is the first release whose MicroPython has `vfs` and reads .mpy version 6.3.
SOURCE_RELEASE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUDO = () if os.geteuid() == 0 else ("sudo",)


def install(*packages: str) -> None:
    """Install those of the packages that the system lacks."""
    _require_apt()
    listing = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n").splitlines()
    missing = [package for package in packages if f"installed {package}" not in listing]
    if missing:
        announce(f"Installing {', '.join(missing)} with apt")
        _refresh_lists()
        _apt_as_root("install", *missing)


def unpack(package: str) -> Path:
    """Unpack a package under `.tools` and install only what it depends on, so that no service starts."""
    _require_apt()
    announce(f"Unpacking Debian's {package}")
    _refresh_lists()
    folder = TOOLS / package
    with tempfile.TemporaryDirectory(dir=TOOLS) as downloads:
        run("apt-get", "download", package, cwd=Path(downloads))
        (archive,) = Path(downloads).glob("*.deb")
        _apt_as_root("satisfy", run("dpkg-deb", "--field", archive, "Depends").strip())
        run("dpkg-deb", "--extract", archive, folder)
    return folder


def source(package: str) -> Path:
    """Return the folder of a source package, with Debian's patches applied."""
    folder = TOOLS / "src" / package
    if not folder.exists():
        install("debian-archive-keyring", "dpkg-dev")
        announce(f"Fetching Debian's source of {package}")
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as downloads:
            run(
                "apt-get",
                *_private_options("deb-src"),
                "source",
                "--only-source",
                package,
                cwd=Path(downloads),
            )
            (unpacked,) = (path for path in Path(downloads).iterdir() if path.is_dir())
            unpacked.rename(folder)
    return folder


def arm_system(folder: Path, *packages: str) -> None:
    """Unpack packages for a 64-bit Raspberry Pi, with all that they depend on. Nothing is installed."""
    install("debian-archive-keyring")
    announce(f"Unpacking Debian's {', '.join(packages)} for arm64")
    options = _private_options(
        "deb", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64", "-oDir::State::status=/dev/null"
    )
    run(
        "apt-get",
        *options,
        "--yes",
        "--no-install-recommends",
        "--download-only",
        "-oDebug::NoLocking=1",
        "install",
        *packages,
    )
    for archive in (TOOLS / "apt-deb/cache/archives").glob("*.deb"):
        run("dpkg-deb", "--extract", archive, folder)
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")


@cache
def _private_options(kind: str, *more: str) -> list[str]:
    """Set up a private list of sources, leaving the system's alone; return apt's options for it."""
    state = TOOLS / f"apt-{kind}"
    for name in ("lists/partial", "cache/archives/partial", "parts"):
        (state / name).mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text(f"{kind} [signed-by={KEYRING}] {_address()} {SOURCE_RELEASE} main\n")
    options = [
        f"-oDir::Etc::SourceList={state}/sources.list",
        f"-oDir::Etc::SourceParts={state}/parts",
        f"-oDir::State::Lists={state}/lists",
        f"-oDir::Cache={state}/cache",
        f"-oDir::Cache::Archives={state}/cache/archives",
        *more,
    ]
    run("apt-get", *options, "--error-on=any", "update")
    return options


def _address() -> str:
    """Return the Debian mirror that this system uses."""
    query = ("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    if not run(*query):
        _refresh_lists()
    addresses = run(*query).split()
    if not addresses:
        raise StepError(
            "none of apt's sources is a Debian mirror that answers. "
            "Check the network and /etc/apt/sources.list, then try `apt-get update`."
        )
    return addresses[0]


@cache
def _refresh_lists() -> None:
    _require_root()
    try:
        _apt_as_root("--error-on=any", "update")
    except StepError:
        # One dead third-party source fails the update, though Debian's lists may have come.
        announce("Some of apt's sources did not answer (`apt-get update` says which); going on")


def _apt_as_root(*arguments: str) -> None:
    options = ("--yes", "--no-install-recommends", "--no-remove", "-oDPkg::Lock::Timeout=120")
    run(*SUDO, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", *options, *arguments)


def _require_root() -> None:
    try:
        run(*SUDO, "true")
    except (StepError, OSError) as error:
        raise StepError(f"apt needs root or sudo; see docs/internals/testing.md. {error}") from None


def _require_apt() -> None:
    if not shutil.which("apt-get"):
        raise StepError("this system has no apt. Install the program by hand; see docs/internals/testing.md.")
