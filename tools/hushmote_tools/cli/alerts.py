"""hushmote alerts"""

import argparse
import getpass
import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from tabulate import tabulate

from hushmote.actions.alerts import acknowledge, test_alert
from hushmote.alerts.coverage import unmatched
from hushmote.alerts.wording import local_time
from hushmote.building.places import with_rooms
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.alerts import Alert, Alerts, Snoozes
from hushmote.store.store import Store
from hushmote.times import iso, wall_clock_ms
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_mutually_exclusive_group().add_argument
    option("--acknowledge", nargs="*", type=int, metavar="ID", help="stop repeating these, or all")
    option("--test", action="store_true", help="send a test through each notifier")
    option("--json", action="store_true", help="list them for programs")
    add_signature_options(parser, "what was done, with --acknowledge")
    add_site_option(parser)


def add_signature_options(parser: argparse.ArgumentParser, note_help: str) -> None:
    parser.add_argument("--by", metavar="NAME", help="your name, for the record; by default your user name")
    parser.add_argument("--note", default="", metavar="TEXT", help=note_help)


def signature(args: argparse.Namespace) -> tuple[str, str]:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return args.by or getpass.getuser(), args.note
    return "", args.note


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    if args.acknowledge is None and (args.by or args.note):
        raise UserError("--by and --note go with --acknowledge.")
    if not args.test and args.acknowledge is None:
        print(_listing(site, args.json))
        return
    from hushmote.daemon.session import session

    with session(site) as call:
        if not args.test:
            ids = call(acknowledge, args.acknowledge or None, *signature(args))
            named = f"alert{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
            print(f"Acknowledged {named}." if ids else "Nothing was waiting for that.")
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
    fields["responses"] = [
        {"time": iso(it.time_ms), "kind": it.kind, "by": it.person, "note": it.note} for it in alert.responses
    ]
    return fields | {name: None if time_ms is None else iso(time_ms) for name, time_ms in times.items()}


def alert_table(alerts: Iterable[Alert]) -> str:
    def when(time_ms: int | None) -> str:
        return "" if time_ms is None else iso(time_ms // 1000 * 1000)

    rows = [
        [
            it.id,
            it.severity,
            it.message + (it.reading and f": {it.reading}"),
            when(it.began_ms),
            when(it.raised_ms),
            it.times,
            when(it.ended_ms),
            when(it.acknowledged_ms),
            "; ".join(map(str, it.responses)),
        ]
        for it in alerts
    ]
    return tabulate(
        rows,
        ["id", "severity", "alert", "began", "raised", "times", "over", "acknowledged", "response"],
        disable_numparse=True,
    )


def _listing(site: Site, as_json: bool) -> str:
    config, now_ms = load_config(site.config_file), wall_clock_ms()
    channels = {(node.name, channel.name) for node in config.nodes.values() for channel in node.channels}
    with Store.for_reading(site.store_file) as store:
        alerts, adopted = store.table(Alerts).open(), {device.name for device in config.devices.values()}
        channels |= {(each.node, each.channel) for each in store.series.all() if each.node in adopted}
        config, snoozes = with_rooms(config, store, now_ms), store.table(Snoozes).at(now_ms)
    if as_json:
        return json.dumps([alert_fields(alert) for alert in alerts])
    listing = alert_table(alerts) if alerts else "No open alerts."
    for it in snoozes.values():
        why = (it.person and f" by {it.person}") + (it.note and f": {it.note}")
        listing += f"\n\n{it.node} is snoozed until {local_time(it.end_ms, config.time_zone)}{why}"
    watched = defaultdict[str, set[str]](set)
    for node, channel in channels:
        for each in config.thresholds.naming(node, channel):
            watched[each.table_name].add(node)
    for name, each in {each.table_name: each for each in config.thresholds}.items():
        if problem := unmatched(each, watched[name]):
            listing += f'\n\nThreshold "{name}" {problem}.'
    if not config.alerts.urls:
        listing += f"\n\nNobody is told of alerts. Give `notify` under [alerts] in {site.config_file}."
    return listing
