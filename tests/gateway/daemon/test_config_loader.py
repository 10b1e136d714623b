import os
import subprocess
import sys

import pytest

from hushmote.daemon.config_loader import ConfigLoader
from hushmote.site.folder import Site
from hushmote.site.keys import new_key, revoke_key, save_key


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path).ensure()
    site.config_file.write_text("nodes.hall.channels.temperature.live = 0.5\n")
    return site


def keeping_its_time(path, change):
    """As when two changes fall in one tick of the file system's clock."""
    before = path.stat()
    change()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_what_has_not_changed_is_not_read_again(site):
    declarations = ConfigLoader(site)
    first = declarations.read()
    assert declarations.read() is first
    save_key(site, key := new_key(first.config.nodes["hall"], 250, []))
    assert declarations.read().keys == [key]
    assert declarations.read().config is first.config


def test_an_edit_of_the_same_size_and_time_is_seen(site):
    (declarations := ConfigLoader(site)).read()
    text = site.config_file.read_text().replace("0.5", "0.7")
    keeping_its_time(site.config_file, lambda: site.config_file.write_text(text))
    assert declarations.read().config.nodes["hall"].channels[0].live == 0.7


def test_a_key_revoked_at_the_same_time_is_gone(site):
    declarations = ConfigLoader(site)
    save_key(site, key := new_key(declarations.read().config.nodes["hall"], 250, []))
    assert declarations.read().keys == [key]
    keeping_its_time(site.keys_folder, lambda: revoke_key(site, key))
    assert declarations.read().keys == []


def test_an_imported_building_makes_a_new_config(site):
    first = (declarations := ConfigLoader(site)).read()
    (site.folder / "building").mkdir()
    (site.folder / "building/rooms.toml").write_text("building.rooms.hall.storey = 1\n")
    assert declarations.read().config is not first.config


def test_a_command_that_calls_the_gateway_loads_neither_numpy_nor_the_pipeline(site):
    site.config_file.write_text('thresholds.hot = { channel = "temperature", above = 30 }\n')
    script = (
        "import sys, pathlib, hushmote.daemon.session as session, hushmote_tools.cli.ask\n"
        "session.ConfigLoader(session.Site(pathlib.Path(sys.argv[1]))).read()\n"
        "print(sorted({'numpy', 'hushmote.ingest.pipeline'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, site.folder], text=True) == "[]\n"
