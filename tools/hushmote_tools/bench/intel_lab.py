"""The Intel Lab's motes as nodes: six days, every 30 s."""

from functools import cache

from hushmote.site.config import NodeConfig
from hushmote_tools.bench.figures import SHARED
from hushmote_tools.recordings.options import ReadOptions
from hushmote_tools.recordings.reader import read_recording
from hushmote_tools.simulator.plan import Wishes, make_plan
from hushmote_tools.simulator.trace import Life, gather

LIVE = {"temperature": 0.5, "humidity": 2, "light": 50, "voltage": 0.05}
HISTORY = {"temperature": 0.1, "humidity": 0.5, "light": 20, "voltage": 0.02}

Mote = tuple[NodeConfig, Life]


@cache
def motes() -> list[Mote]:
    grid = read_recording(SHARED / "data/intel_lab/grid_30s.csv.xz", ReadOptions(), lambda _: None)
    plan = make_plan(gather(grid), Wishes(LIVE, HISTORY, 30))
    return [(node, plan.lives[name][0]) for name, node in plan.nodes.items()]
