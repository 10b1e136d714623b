"""A bundle whose modules are linked into one, on real MicroPython."""

import json
import subprocess

import pytest

from hushmote.config.parsing import load_config
from hushmote.site.folder import Site
from hushmote_tools.flashing.bundle import build_bundle
from hushmote_tools.flashing.linker import link
from hushmote_tools.flashing.modules import PACKAGE, compiled, firmware_modules
from tests.conftest import ROOT
from tests.tools.sampler.room import BUS


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


@pytest.mark.parametrize("sleep", ["deep", "auto"])
def test_a_silent_wake_loads_one_module_and_errors_name_the_true_line(tmp_path, micropython, sleep):
    site = Site(tmp_path)
    site.config_file.write_text(f"""
        [nodes.room]
        board = {{ kind = "esp32s3", sleep = "{sleep}" }}
        radio = {{ kind = "uart", tx = 17, rx = 18 }}
        sensors.air = {{ driver = "sht4x", {BUS} }}
        channels.temperature = {{}}
    """)
    write(tmp_path / "slot", files := build_bundle(site, load_config(site.config_file), "room").files)
    apart = [
        path.partition("/")[2][:-4].replace("/", ".") for path in files if "__" not in path and "/" in path
    ]
    assert "core.excursions" in apart
    script = (ROOT / "tests/firmware/sampler/linked_wakes.py").read_text()
    environment = {"MICROPYPATH": f"{ROOT}:{ROOT / 'firmware'}"}
    command = [micropython, "-X", "heapsize=16M", "-c", script, *apart]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    wakes, levels, errors, trace = json.loads(done.stdout)

    assert {tuple(loaded) for frames, loaded in wakes[1:] if not frames} == {(PACKAGE,)}
    assert len(wakes) > 170 if sleep == "deep" else len(wakes) < 12
    assert sleep == "deep" or all(loaded == [PACKAGE] for _, loaded in wakes)
    assert len(levels) > 1
    assert errors == ""
    line = int(trace.partition(" at wire.py:")[2].split()[0])
    assert b"raise Malformed" in firmware_modules()[f"{PACKAGE}.core.wire"].source.split(b"\n")[line - 1]


def test_every_module_links_and_keeps_its_own_names(tmp_path, micropython):
    modules = [module for name, module in firmware_modules().items() if not name.endswith(".loader")]
    (linked,) = link(modules, [module.name for module in modules if "clustered" not in module.name])[:1]
    assert compiled(linked)

    portable = [
        name for name in firmware_modules() if name.startswith((f"{PACKAGE}.core.", f"{PACKAGE}.sensors."))
    ]
    write(tmp_path, {f"{PACKAGE}/__init__.mpy": compiled(link(modules, portable)[0])})
    check = f"""
from {PACKAGE}.sensors import bh1750, sht3x, sht4x
print([round(each.convert("humidity", 12000, dict(exposure=69))) for each in (bh1750, sht3x, sht4x)])
"""
    printed = subprocess.run([micropython, "-c", check], cwd=tmp_path, capture_output=True, text=True)
    assert printed.stdout == "[10000, 18, 17]\n", printed.stdout + printed.stderr
