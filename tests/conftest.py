"""Real programs and shared data for the tests. `make test` provides the programs."""

import gc
from pathlib import Path

import pytest

from hushmote.store import rows

ROOT = Path(__file__).parent.parent


def provided(name):
    program = ROOT / ".tools/bin" / name
    if not program.exists():
        pytest.fail(f"{name} is missing. Run `make test`, which installs it.")
    return str(program)


@pytest.fixture(scope="module", autouse=True)
def _small_heap():
    """The firmware calls gc.collect(), which is slow among all that earlier tests have imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def suspects():
    """Fails a test in which a row was changed without its checksum, even if a read could correct that."""
    rows.suspects.clear()
    yield rows.suspects
    assert not rows.suspects


@pytest.fixture
def damage_on_purpose(suspects):
    yield
    suspects.clear()


@pytest.fixture(scope="session")
def micropython():
    return provided("micropython")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the recordings in ../shared are absent")
    return folder


@pytest.fixture
def hushmote(capsys):
    """Runs the command in this process, and gives what it printed: the error, if `fails`."""
    from hushmote_tools.cli import main

    def run(*arguments, fails=False):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err if fails else printed.out

    return run
