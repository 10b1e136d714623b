"""The [reports] table of site.toml: the PDFs that are sent each week or month."""

from dataclasses import dataclass, field
from functools import partial

from hushmote.config.alerts import notifier_urls
from hushmote.config.scope import NODES, names_under
from hushmote.config.table import Table
from hushmote.names import name_problem

WEEK, MONTH = "week", "month"
MOST_REPORTS = 20


@dataclass(frozen=True)
class ReportConfig:
    name: str
    every: str
    nodes: tuple[str, ...]  # names or patterns. None stands for the whole site
    notify: tuple[str, ...] = field(repr=False)


def read(root: Table) -> tuple[ReportConfig, ...]:
    if len(root.table("reports").names()) > MOST_REPORTS:
        root.fail("reports", f"has more than the limit of {MOST_REPORTS}")
    found = (it.attempt(partial(_report, name, it, root), None) for name, it in root.tables("reports"))
    return tuple(filter(None, found))


def _report(name: str, table: Table, root: Table) -> ReportConfig:
    if problem := name_problem(name):
        table.fail(None, problem)
    table.allow("every", "notify", NODES)
    if not (notify := notifier_urls(table if "notify" in table else root.table("alerts"), "notify")):
        table.fail(None, "would go to nobody. Give `notify` here, or under [alerts]")
    return ReportConfig(name, table.choice("every", (WEEK, MONTH)), names_under(table, NODES), notify)
