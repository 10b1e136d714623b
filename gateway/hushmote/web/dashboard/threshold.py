"""Adds or edits a threshold, and tries it on the last month before it is saved."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from aiohttp import web

from hushmote.actions.editing import ThresholdSettings, set_threshold
from hushmote.alerts.coverage import with_threshold_units
from hushmote.building.places import with_rooms
from hushmote.config.scope import described
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Severity, Threshold
from hushmote.names import composed
from hushmote.reports.summary import Excursion, Limit, Span, sum_up
from hushmote.series.bins import hourly
from hushmote.site.config_editor import Changes, drafted
from hushmote.site.folder import Site
from hushmote.store.series import Series
from hushmote.web.dashboard.forms import FORM, done, fields_of, number, text, whole
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.dashboard.window import SPANS_MS
from hushmote.web.route import BACKEND, Parameter, Refusal, Route

_OPTIONAL = "replacing", "node", "below", "above", "unit", "duration_s", "hysteresis", "severity"
_MOST_TRIED = 40  # series, since each takes reading a month


class Trial(NamedTuple):
    raised: list[tuple[Series, Excursion]]  # the latest first
    watched: int  # series
    untried: int  # of them


async def get_threshold(request: web.Request) -> web.Response:
    suggested = {key: composed(request.query.get(key, "")) for key in ("node", "channel")}
    return await page(
        request, "threshold", partial(_facts, composed(request.query.get("name", "")), suggested)
    )


async def post_trial(request: web.Request) -> web.Response:
    name, settings, _ = await _submitted(request)
    config = await asyncio.to_thread(_config_with, request.app[BACKEND].config(), settings.changes(name))
    return await page(request, "threshold", lambda view: {"name": "", "trial": _trial(view, config, name)})


async def post_threshold(request: web.Request) -> web.Response:
    await asyncio.shield(request.app[BACKEND].perform(set_threshold, *await _submitted(request)))
    return done("/alerts")


async def _submitted(request: web.Request) -> tuple[str, ThresholdSettings, bool]:
    fields = defaultdict(str, await fields_of(request, ["name", "channel"], _OPTIONAL))
    below, above, hysteresis = (
        number(fields[key]) if fields[key] else None for key in ("below", "above", "hysteresis")
    )
    duration_s = whole(fields["duration_s"]) if fields["duration_s"] else None
    channel, node, unit = text(fields["channel"]), composed(fields["node"]), text(fields["unit"])
    settings = ThresholdSettings(
        channel, node, below, above, unit, duration_s, hysteresis, fields["severity"]
    )
    return composed(fields["replacing"]) or text(fields["name"]), settings, not fields["replacing"]


def _facts(name: str, suggested: dict[str, str], view: View) -> Facts:
    found = next((each for each in view.config.thresholds if each.table_name == name), None)
    if name and not found:
        raise Refusal(404, f'there is no threshold "{name}"')
    assert view.config.table
    given = view.config.table.table("thresholds").table(name).merged() if found else suggested
    node = found.node if found else suggested["node"]
    declared = (channel.name for each in view.config.nodes.values() for channel in each.channels)
    return {
        "name": name,
        "given": {**given, "node": node},
        "scope": described(found.scope) if found else "",
        "nodes": sorted({*view.state.sources, node} - {""}),
        "channels": sorted({*declared, *(each.channel for each in view.series)}),
        "severities": list(Severity),
    }


def _config_with(config: SiteConfig, changes: Changes) -> SiteConfig:
    assert config.folder
    with drafted(Site(config.folder).config_file, changes) as draft:
        return draft.config()


def _trial(view: View, config: SiteConfig, name: str) -> Trial:
    """By the rule of `hushmote report`."""
    thresholds = with_rooms(with_threshold_units(view.store, config), view.places, view.now_ms).thresholds
    period = Span(view.now_ms - SPANS_MS["month"], view.now_ms)
    raised: list[tuple[Series, Excursion]] = []
    watched = tried = untried = 0
    for series in view.series:
        its = thresholds.watching(series.node, series.channel, series.unit)
        if not (its := [each for each in its if each.table_name == name]):
            continue
        watched += 1
        if tried == _MOST_TRIED:
            untried += 1
        elif _may_have_passed(view, series, its, period):
            tried += 1
            heard_ms = view.state.source(series.node).heard_ms
            if summary := sum_up(view.reader, series, period, list(map(Limit, its)), heard_ms):
                raised += ((series, each) for each in summary.excursions)
    return Trial(sorted(raised, key=lambda each: -each[1].start_ms), watched, untried)


def _may_have_passed(view: View, series: Series, thresholds: list[Threshold], period: Span) -> bool:
    """A series with no sample in the period may hold a state from before it."""
    hours = hourly(view.store, view.reader, series, *period, view.now_ms)
    extremes = np.concatenate([hours["low"], hours["high"]])
    return not len(hours) or any((each.excess(extremes) >= 0).any() for each in thresholds)


_PARAMETERS = [Parameter(name, "To start from.") for name in ("name", "node", "channel")]
ROUTES = [
    Route("GET", "/threshold", get_threshold, "A threshold's form", {}, _PARAMETERS),
    Route("POST", "/threshold", post_trial, "Try a threshold", {}, takes={FORM: {}}, owners=True),
    Route("POST", "/do/set_threshold", post_threshold, "Save a threshold", {}, takes={FORM: {}}, owners=True),
]
