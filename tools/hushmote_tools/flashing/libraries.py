"""Finds the modules that a site adds to the firmware: its drivers, and the libraries that they import.

A library is a file or a package beside the drivers, or in the site's `mip` folder. There it may be as
`mip` installs it, or as its repository has it, with a package.json.
"""

import ast
import json
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from hushmote.config.driver_file import MAX_SOURCE_BYTES, built_in_paths, is_driver
from hushmote.errors import UserError
from hushmote_tools.flashing.modules import PACKAGE, Module, firmware_modules, parsed

# In MicroPython's own images for the boards that have pins. Most also go by their name after a "u".
_STOCK_MODULES = """
    _onewire _thread aioespnow apa106 array asyncio binascii bluetooth btree builtins cmath collections
    cryptolib deflate dht ds18x20 errno esp esp32 espnow framebuf gc hashlib heapq io json machine math
    micropython mip neopixel network ntptime onewire os platform random re requests rp2 select socket ssl
    struct sys time tls uctypes umqtt vfs webrepl
"""


def site_modules(site_folder: Path) -> dict[str, Module]:
    """By name. A file beside the drivers can be imported both as `name` and as `.name`."""
    drivers, mip = site_folder / "drivers", site_folder / "mip"
    manifests = sorted(mip.glob("*/package.json"))
    listed = [each for manifest in manifests for each in _listed_in(manifest)]
    installed = _files_under(mip, skip=[manifest.parent for manifest in manifests])
    # A driver is no top-level module, so that drivers/dht.py can import a library called `dht`.
    beside = _files_under(drivers)
    own = {path for _, path in beside if path.parent == drivers and is_driver(path)}
    libraries = [*listed, *installed, *(each for each in beside if each[1] not in own)]
    modules = {it.name: it for it in _read(libraries) if it.name.partition(".")[0] != PACKAGE}
    for module in _read((PurePosixPath(PACKAGE, "sensors", name), path) for name, path in beside):
        path = Path(module.origin)
        if module.name not in firmware_modules() or (path in own and path.stem in built_in_paths()):
            modules[module.name] = module
    return modules


def check_imports(modules: Collection[Module], site_folder: Path) -> None:
    """Refuses an import that would fail on the node. One inside a `try`, an `if` or a function may."""
    parts = (module.name.split(".") for module in modules)
    present = {".".join(each[:end]) for each in parts for end in range(1, len(each) + 1)}
    for module in (it for it in modules if it.from_site and not it.is_compiled):
        for line, name in _certain_imports(module):
            top = name.partition(".")[0]
            if name not in present and {top, top.removeprefix("u")}.isdisjoint(_STOCK_MODULES.split()):
                raise UserError(
                    f"{module.origin}, line {line}: the node would have no module `{name}`. "
                    f"Put it beside the driver, or in {site_folder / 'mip'}."
                )


def _certain_imports(module: Module) -> Iterator[tuple[int, str]]:
    package = PurePosixPath(module.path).parent.parts
    for statement in parsed(module).body:
        match statement:
            case ast.Import(aliases):
                yield from ((statement.lineno, alias.name) for alias in aliases)
            case ast.ImportFrom(None, aliases, 1) if package == (PACKAGE, "sensors"):
                own = parsed(firmware_modules()[f"{PACKAGE}.sensors"])
                defined = {getattr(it, field, "") for it in ast.walk(own) for field in ("id", "name")}
                names = (alias.name for alias in aliases if alias.name not in defined)
                yield from ((statement.lineno, ".".join((*package, name))) for name in names)
            case ast.ImportFrom(str(name), _, level):
                yield (
                    statement.lineno,
                    ".".join((*package[: len(package) + 1 - level], name)) if level else name,
                )


def _files_under(folder: Path, skip: Collection[Path] = ()) -> list[tuple[PurePosixPath, Path]]:
    """Each with its path on the node. Source comes last, and so hides an .mpy file as it does on a board."""
    paths = (
        path for pattern in ("*.mpy", "*.py") for path in sorted(folder.rglob(pattern)) if path.is_file()
    )
    kept = (path for path in paths if not any(map(path.is_relative_to, skip)))
    return [(PurePosixPath(path.relative_to(folder)), path) for path in kept]


def _listed_in(manifest: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    """Nothing is downloaded: "github:owner/repository/x.py" stands for x.py in the manifest's folder."""
    folder = manifest.parent.resolve()
    try:
        for target, url in json.loads(manifest.read_bytes())["urls"]:
            in_repository = url.split("/", 2)[-1] if ":" in url else url
            paths = ((folder / each).resolve() for each in (in_repository, target))
            if path := next((it for it in paths if it.is_relative_to(folder) and it.is_file()), None):
                yield PurePosixPath(target), path
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f'{manifest} must be JSON like {{"urls": [["name.py", "name.py"]]}}') from None


def _read(files: Iterable[tuple[PurePosixPath, Path]]) -> Iterator[Module]:
    for name, path in files:
        if name.suffix in (".py", ".mpy") and all(map(str.isidentifier, name.with_suffix("").parts)):
            with path.open("rb") as file:  # one that is too large is refused only if it is imported
                source = file.read(MAX_SOURCE_BYTES + 4).removeprefix(BOM_UTF8)  # a name, to MicroPython
            yield Module(str(name.with_suffix(".py")), source, str(path), True, name.suffix == ".mpy")
