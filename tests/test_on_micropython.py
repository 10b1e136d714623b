"""Runs each file of tests under tests/firmware again, on real MicroPython."""

import subprocess

import pytest

from tests.conftest import ROOT

RUNNER = """
import sys
tests = {"__name__": "tests"}
with open(sys.argv[1]) as file:
    exec(compile(file.read(), sys.argv[1], "exec"), tests)
names = sorted(name for name in tests if name.startswith("test_"))
assert names
for name in names:
    print(name)
    tests[name]()
"""


@pytest.mark.parametrize(
    "path",
    sorted(map(str, (ROOT / "tests/firmware").rglob("test_*.py"))),
    ids=lambda path: path.split("firmware/")[-1],
)
def test_firmware_tests_pass_on_micropython(micropython, path):
    environment = {"MICROPYPATH": f"{ROOT}:{ROOT / 'firmware'}:{ROOT / 'tools'}"}
    command = [micropython, "-X", "heapsize=16M", "-c", RUNNER, path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
