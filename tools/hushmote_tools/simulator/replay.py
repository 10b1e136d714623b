"""Replays a recording's nodes side by side, a process to a core, and gathers them into one store."""

import gc
import os
import shutil
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from typing import TextIO

from hushmote.store.store import Store
from hushmote_tools.simulator.node_replay import HEADER, Conditions, Outcome, replay_node
from hushmote_tools.simulator.plan import Plan

_MOST_WORKERS = 4  # each takes about 40 MB


def replay(
    store: Store,
    plan: Plan,
    conditions: Conditions,
    live_csv: TextIO | None,
    progress: Callable[[float], None],
) -> Outcome:
    """Leaves the store uncommitted, so that a replay that is broken off leaves no trace."""
    total = Outcome()
    workers = min(os.cpu_count() or 1, len(plan.nodes), _MOST_WORKERS)
    pool = ProcessPoolExecutor(workers, get_context("forkserver"), _prepare_worker)
    with tempfile.TemporaryDirectory() as folder:
        parts = [Path(folder, str(number)) if live_csv else None for number in range(len(plan.nodes))]
        lives = [plan.lives[name] for name in plan.nodes]
        if live_csv:
            live_csv.write(HEADER)
        try:
            run = pool.map if workers > 1 else map
            builds = map(plan.builds.get, plan.nodes)
            results = run(replay_node, plan.nodes.values(), lives, repeat(conditions), parts, builds)
            for done, ((outcome, stored), part) in enumerate(zip(results, parts, strict=True), 1):
                total.add(outcome)
                store.merge(stored)
                if live_csv and part:
                    with part.open(encoding="utf-8") as rows:
                        shutil.copyfileobj(rows, live_csv)
                    part.unlink()
                progress(done / (len(parts) + 1))
        finally:
            pool.shutdown(cancel_futures=True)
    return total


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops them
    gc.freeze()  # what has been imported need not be looked through again and again
