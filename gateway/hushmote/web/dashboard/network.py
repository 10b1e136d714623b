"""How frames get here: the links, the cluster heads, and how much each node has to repeat."""

from collections import defaultdict
from typing import NamedTuple

from aiohttp import web

from hushmote.config.settings import NodeConfig
from hushmote.ingest.pipeline import REFUSALS
from hushmote.state.present import Presence, Source
from hushmote.store.recent_activity import RecentActivity, Traffic
from hushmote.times import DAY_MS, HOUR_MS
from hushmote.web.dashboard.rendering import ALL_ROWS, Facts, View, most_rows, page
from hushmote.web.route import Route

_LATE_SHARE, _LATE_MS = 1.1, 10_000  # allow for a slow clock, and for a few retries


class Row(NamedTuple):
    source: Source
    day: Traffic
    hour: Traffic
    # A lost frame is counted only when a later one arrives, so a silent node's figures are old.
    is_unheard: bool

    @property
    def rank(self) -> tuple[bool, float, str]:
        return not self.is_unheard, -max(self.day.loss or 0, self.hour.loss or 0), self.source.name


async def get_network(request: web.Request) -> web.Response:
    return await page(request, "network", lambda view: {**_facts(view), "most": most_rows(request)})


def _facts(view: View) -> Facts:
    boards = defaultdict[str, list[int]](list)
    for board in view.store.boards.all():
        boards[board.node].append(board.id)
    rows = {name: _row(view, node, boards[name]) for name, node in view.config.nodes.items()}
    # By link, then by head. Those that need no head are under "".
    tree: dict[str, dict[str, list[Row]]] = {name: defaultdict(list) for name in view.unstored.links}
    for name, row in sorted(rows.items()):
        if (branch := tree.get(view.unstored.heard_on.get(name, ""))) is not None:
            branch[view.unstored.heads.get(name, "")].append(row)
    return {
        "rows": sorted(rows.values(), key=lambda row: row.rank),
        "tree": tree,
        "refused": {why: view.store.last_run.refused[why].get() for why in REFUSALS},
    }


def _row(view: View, node: NodeConfig, boards: list[int]) -> Row:
    source, lately = view.state.source(node.name), view.store.table(RecentActivity)
    day, hour = (
        lately.traffic(boards, view.now_ms - span_ms, view.now_ms + 1) for span_ms in (DAY_MS, HOUR_MS)
    )
    silent_ms = 0 if source.heard_ms is None else view.now_ms - source.heard_ms
    is_late = silent_ms > node.heartbeat_s * 1000 * _LATE_SHARE + _LATE_MS
    return Row(source, day, hour, is_late or source.presence is Presence.OFFLINE)


ROUTES = [Route("GET", "/network", get_network, "The network", {}, [ALL_ROWS])]
