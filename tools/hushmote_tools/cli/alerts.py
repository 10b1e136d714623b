"""hushmote alerts"""

import argparse
import json
from collections.abc import Iterable

from tabulate import tabulate

from hushmote.actions.alerts import acknowledge, test_alert
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.alerts import Alert, Alerts
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_mutually_exclusive_group().add_argument
    option("--acknowledge", nargs="*", type=int, metavar="ID", help="stop repeating these, or all")
    option("--test", action="store_true", help="send a test through each notifier")
    option("--json", action="store_true", help="list them for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    if not args.test and args.acknowledge is None:
        print(_listing(site, args.json))
        return
    from hushmote.daemon.session import session

    with session(site) as call:
        if not args.test:
            ids = call(acknowledge, args.acknowledge or None)
            print(f"Acknowledged {', '.join(map(str, ids))}." if ids else "Nothing was waiting for that.")
            return
        done = call(test_alert)
    for name, problem in done.items():
        print(f"{name}: {problem or 'sent'}")
    if any(done.values()):
        raise UserError("the test did not reach everybody. `apprise -vv -b test URL` shows the details.")


def alert_fields(alert: Alert) -> dict[str, object]:
    times = {
        "began": alert.began_ms,
        "raised": alert.raised_ms,
        "ended": alert.ended_ms,
        "acknowledged": alert.acknowledged_ms,
    }
    fields = {name: value for name, value in vars(alert).items() if not name.endswith("_ms")}
    return fields | {name: None if time_ms is None else iso(time_ms) for name, time_ms in times.items()}


def alert_table(alerts: Iterable[Alert]) -> str:
    def when(time_ms: int | None) -> str:
        return "" if time_ms is None else iso(time_ms // 1000 * 1000)

    rows = [
        [
            it.id,
            it.message,
            when(it.began_ms),
            when(it.raised_ms),
            it.times,
            when(it.ended_ms),
            when(it.acknowledged_ms),
        ]
        for it in alerts
    ]
    return tabulate(
        rows, ["id", "alert", "began", "raised", "times", "over", "acknowledged"], disable_numparse=True
    )


def _listing(site: Site, as_json: bool) -> str:
    config = load_config(site.config_file)
    channels = {(node.name, channel.name) for node in config.nodes.values() for channel in node.channels}
    with Store.for_reading(site.store_file) as store:
        alerts, adopted = store.table(Alerts).open(), {device.name for device in config.devices.values()}
        channels |= {(each.node, each.channel) for each in store.series.all() if each.node in adopted}
    if as_json:
        return json.dumps([alert_fields(alert) for alert in alerts])
    listing = alert_table(alerts) if alerts else "No open alerts."
    at_work = {each for names in channels for each in config.thresholds.naming(*names)}
    for threshold in config.thresholds:
        if threshold not in at_work:
            listing += f'\n\nThreshold "{threshold.name}" watches nothing so far. Check its node and channel.'
    if not config.alerts.notify:
        listing += f"\n\nNobody is told of alerts. Give `notify` under [alerts] in {site.config_file}."
    return listing
