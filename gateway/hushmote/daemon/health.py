"""The running gateway's health, for /health, /metrics and `hushmote doctor`."""

import shutil
from collections import Counter

from hushmote.actions.context import Health
from hushmote.daemon.driver import Driver
from hushmote.site.folder import Site
from hushmote.state.present import Presence

LOW_DISK_BYTES = 200_000_000


def disk_problem(free_bytes: int) -> str:
    return f"only {free_bytes // 10**6} MB are free on the site's disk" if free_bytes < LOW_DISK_BYTES else ""


def health_of(site: Site, driver: Driver, parts: dict[str, str]) -> Health:
    """`parts` has what is wrong with each link and server, or nothing if it is up."""
    free_bytes = shutil.disk_usage(site.folder).free
    problems = [problem for problem in (*parts.values(), disk_problem(free_bytes)) if problem]
    presences = Counter(source.presence for source in driver.state().sources.values())
    boards = {name: node.board.row for name, node in driver.pipeline.registry.nodes.items() if node.board}
    return Health(
        problems=problems,
        parts=parts,
        nodes={
            presence.value: presences[presence] for presence in Presence if presence is not Presence.ARCHIVED
        },
        frames={name: row.frames for name, row in boards.items()},
        readings={name: row.readings for name, row in boards.items()},
        heard_s={name: (row.heard_ms or 0) / 1000 for name, row in boards.items()},
        refused=dict(driver.pipeline.refused),
        store_bytes=site.store_file.stat().st_size,
        free_bytes=free_bytes,
        clock_synchronised=driver.clock.is_synchronised(),
    )
