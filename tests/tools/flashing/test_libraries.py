import json
import re
import subprocess

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.flashing.bundle import build_bundle
from hushmote_tools.flashing.modules import Module, compiled

SITE = """links.udp = {}
[nodes.hall]
board = "host"
radio = "udp"
sensors.own.driver = "tank"
channels.co2 = {}
"""
DECLARED = '\nQUANTITIES = {"co2": "ppm"}\ndef create(board, options): ...\n'


def mpy(source):
    return compiled(Module("library.py", source.encode(), ""))


def manifest(*urls):
    return json.dumps({"urls": urls, "version": "1.0"})


@pytest.fixture
def build(tmp_path):
    def build(imports, files):
        for name, content in {"site.toml": SITE, "drivers/tank.py": imports + DECLARED, **files}.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        site = Site(tmp_path / "site")
        return build_bundle(site, load_config(site.config_file), "hall").files

    return build


LAYOUTS = {
    "beside": ("from sonar import X", {"drivers/sonar.py": "from echo import X", "drivers/echo.py": "X = 7"}),
    "relative": ("from . import within, echo\nX = echo.X", {"drivers/echo.py": "X = 7"}),
    "its own name": ("from tank import X", {"mip/tank.py": "import ustruct\nX = 7"}),
    "a built-in's name": ("from bme280 import X", {"drivers/bme280.py": "X = 7"}),
    "optional": (
        "from sonar import X",
        {"mip/sonar.py": "try:\n import typing\nexcept ImportError:\n X = 7"},
    ),
    "package": (
        "from sonar import X",
        {"mip/sonar/__init__.py": "from .echo import X", "mip/sonar/echo.py": "X = 7"},
    ),
    "no __init__": ("from sonar.echo import X", {"mip/sonar/echo.py": "X = 7"}),
    "compiled": (
        "from sonar import X",
        {"mip/sonar.mpy": mpy("from parts import echo\nX = echo.X"), "mip/parts/echo.mpy": mpy("X = 7")},
    ),
    "repository": (
        "from sonar import X",
        {
            "mip/py-sonar/package.json": manifest(
                ["sonar.py", "github:o/py-sonar/src/a.py"], ["b.py", "b.py"]
            ),
            "mip/py-sonar/src/a.py": "from b import X",
            "mip/py-sonar/b.py": "X = 7",
            "mip/py-sonar/setup.py": "not Python at all",
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_library_imports_on_micropython_from_the_bundle_alone(build, tmp_path, micropython, layout):
    imports, files = LAYOUTS[layout]
    bundle = build(imports, files | {"mip/unused.py": "#" * 300_000, "mip/time.py": ""})
    assert not {"unused.mpy", "time.mpy"} & set(bundle)
    for path, data in bundle.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data)
    command = [micropython, "-c", "from hushmote_node.sensors.tank import X; print(X)"]
    assert subprocess.check_output(command, cwd=tmp_path) == b"7\n"


@pytest.mark.parametrize(
    ("imports", "files", "complaint"),
    [
        ("import sonar", {}, "tank.py, line 1: the node would have no module `sonar`"),
        ("from . import sonar", {}, "no module `hushmote_node.sensors.sonar`"),
        ("import sonar", {"mip/sonar.py": "\nimport typing"}, "sonar.py, line 2: the node would have no"),
        ("import sonar", {"mip/sonar/__init__.py": "from .echo import X"}, "no module `sonar.echo`"),
        ("import sonar", {"mip/sonar.py": "from . import echo"}, "leads out of its package"),
        ("import sonar", {"mip/sonar.py": "def broken(:"}, "sonar.py, line 1"),
        ("import sonar", {"mip/sonar.py": "x = " + "-" * 100_000 + "1"}, "too deeply"),
        ("import sonar", {"mip/sonar.py": "#" * 200_001}, "limit of 200 kB"),
        ("import sonar", {"mip/a/package.json": '{"urls": [1]}'}, "package.json must be JSON like"),
        ("import sonar", {"mip/a/package.json": manifest(["sonar.py", "../../site.toml"])}, "no module"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_an_import_that_would_fail_on_the_node_is_named(build, imports, files, complaint):
    with pytest.raises(UserError, match=re.escape(complaint)):
        build(imports, files)
