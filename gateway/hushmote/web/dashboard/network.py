"""How frames get here: the links, the cluster heads, and how much each node has to repeat."""

from collections import defaultdict

from aiohttp import web

from hushmote.ingest.pipeline import REFUSALS
from hushmote.series.hours import DAY_MS
from hushmote.store.boards import BoardRow
from hushmote.store.recent_activity import RecentActivity
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Route


async def get_network(request: web.Request) -> web.Response:
    return await page(request, "network", _facts)


def _facts(view: View) -> Facts:
    boards: dict[str, list[BoardRow]] = defaultdict(list)
    for row in view.store.boards.all():
        boards[row.node].append(row)
    lately, nodes = view.store.table(RecentActivity), []
    for name in view.config.nodes:
        traffic = lately.traffic([row.id for row in boards[name]], view.now_ms - DAY_MS, view.now_ms + 1)
        source = view.state.source(name)
        loss = 1 - traffic.answered / traffic.sent if traffic.sent else None
        nodes.append((name, source.presence, source.heard_ms, traffic.sent, loss))
    members: dict[str, list[str]] = defaultdict(list)
    for member, head in sorted(view.unstored.heads.items()):
        members[head] += [member] * (member != head)
    return {
        "nodes": sorted(nodes, key=lambda each: (-(each[-1] or 0), each[0])),
        "members": sorted(members.items()),
        "refused": {why: view.store.last_run.refused[why].get() for why in REFUSALS},
    }


ROUTES = [Route("GET", "/network", get_network, "The network", {})]
