"""The wheel and a git URL each give a working command, far from the checkout."""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from hushmote_tools.simulator.ports import free_port
from tests.conftest import ROOT


def run(*command, cwd):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_replays_serves_its_dashboard_and_runs_the_python_examples(tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")

    # The libraries come from our own environment, by a plain path that leaves its editable install out.
    venv.create(tmp_path / "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(str(Path(pytest.__file__).parents[1]))
    python = tmp_path / "venv/bin/python"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, requirement, cwd=tmp_path)
    assert str(packages) in run(python, "-c", "import hushmote; print(hushmote.__file__)", cwd=tmp_path)

    rows = "".join(f"2020-01-01T00:{minute:02}:00Z,{node},21.5\n" for minute in range(60) for node in "ab")
    (tmp_path / "trace.csv").write_text("time,node,temperature\n" + rows)
    command = tmp_path / "venv/bin/hushmote"
    assert (
        json.loads(run(command, "replay", "trace.csv", "--site", "site", "--json", cwd=tmp_path))["frames"]
        == 4
    )
    assert run(command, "export", "--site", "site", cwd=tmp_path).count(",good,") == 120
    assert "hushmote 0." in run(command, "--version", cwd=tmp_path)
    assert (packages / "hushmote/py.typed").exists()
    assert not [each for each in packages.rglob("*") if each.name in ("bench", "benchmarks", "rigs", "tests")]

    manual = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    run(python, "-c", "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), cwd=tmp_path)

    port = free_port()
    (tmp_path / "site/site.toml").write_text(f"[http]\nport = {port}\n")
    fetch = build_opener(ProxyHandler({})).open
    with subprocess.Popen(
        [command, "run", "--site", "site"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as gateway:
        try:
            next(line for line in gateway.stderr if "HTTP is at" in line)
            page = fetch(f"http://127.0.0.1:{port}/node?name=a").read().decode()
            paths = re.findall(r'"(/static/[^"]+)"', page)
            assert len(paths) >= 2
            assert all(fetch(f"http://127.0.0.1:{port}{path}").read() for path in paths)
        finally:
            gateway.terminate()
