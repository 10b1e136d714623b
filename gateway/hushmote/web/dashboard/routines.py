"""What the routines analysis has learnt."""

from aiohttp import web

from hushmote.analyses.routines.knowledge import LIKELY, Knowledge
from hushmote.store.events import EventKind
from hushmote.store.recent_activity import RecentActivity
from hushmote.times import DAY_MS
from hushmote.web.dashboard.concerns import unusual_in_words
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Route
from hushmote_models.routines.habits import LEAST_DAYS

_LISTED = 100


async def get_routines(request: web.Request) -> web.Response:
    return await page(request, "routines", _facts)


def _facts(view: View) -> Facts:
    routines = [each for each in Knowledge.load(view.store).routines if each.probability >= LIKELY]
    since_ms = view.now_ms - 31 * DAY_MS
    unusual = view.store.table(RecentActivity).events([EventKind.UNUSUAL], since_ms, _LISTED)
    return {
        "routines": routines[:_LISTED],
        "more": len(routines[_LISTED:]),
        "unusual": [(event, unusual_in_words(view, event)) for event in unusual],
        "least_days": LEAST_DAYS,
    }


ROUTES = [Route("GET", "/routines", get_routines, "Routines", {})]
