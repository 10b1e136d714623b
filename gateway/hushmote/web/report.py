"""The report as a PDF. The worker makes it, so the gateway spends neither its time nor its memory."""

from aiohttp import web

from hushmote.alerts.wording import zone_of
from hushmote.reports.report import chosen_period
from hushmote.reports.sending import site_pdf
from hushmote.web.route import BACKEND, TEXT, Group, Parameter, Route, time_text

PDF = "application/pdf"


async def get_report(request: web.Request) -> web.Response:
    backend, query = request.app[BACKEND], request.query
    config, now_ms = backend.config(), backend.state().now_ms
    times = (time_text(query.get(name, "")) for name in ("month", "from", "to"))
    period = chosen_period(zone_of(config), now_ms, *times)
    pdf = await backend.in_worker(site_pdf, config, period, now_ms, query.getall("node", []))
    headers = {"Content-Disposition": 'attachment; filename="report.pdf"'}
    return web.Response(body=pdf, content_type=PDF, headers=headers)


_PARAMETERS = [
    Parameter("month", "Such as 2027-03, in place of `from` and `to`."),
    Parameter(
        "from", "An ISO 8601 date or time, in the site's zone if it has none. By default a week before `to`."
    ),
    Parameter("to", "The same. It is not included, and by default is now."),
    Parameter("node", "Only these nodes.", {"type": "array", "items": TEXT}),
]
GROUP = Group([Route("GET", "/api/report", get_report, "The report", {PDF: {}}, _PARAMETERS)], most_at_work=1)
