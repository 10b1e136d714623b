import subprocess
import sys

import pytest

from hushmote.config.general import SWITCHES

RUN = """
import sys
from pathlib import Path
from hushmote.ingest.pipeline import Pipeline
from hushmote.config.parsing import load_config
from hushmote.store.store import Store
Pipeline(Store.in_memory()).analyse(load_config(Path(sys.argv[1])), 1_800_000_000_000)
names = [name.split(".") for name in sys.modules if name.startswith("hushmote.analyses.")]
print(*(parts[2] for parts in names if parts[3:]))
"""


@pytest.mark.parametrize("off", [(), SWITCHES])
def test_a_model_that_is_turned_off_is_not_even_loaded(tmp_path, off):
    (path := tmp_path / "site.toml").write_text("[models]\n" + "".join(f"{name} = false\n" for name in off))
    loaded = set(subprocess.check_output([sys.executable, "-c", RUN, path], text=True).split())
    loaded = {name.replace("estimates", "stand_ins") for name in loaded}
    assert loaded & set(SWITCHES) == set(SWITCHES) - set(off)
