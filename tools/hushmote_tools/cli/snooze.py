"""hushmote snooze"""

import argparse

from hushmote.actions.alerts import snooze
from hushmote.alerts.wording import local_time
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.names import composed
from hushmote.times import parse_duration_s
from hushmote_tools.cli.alerts import add_signature_options, signature
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", type=composed, help="the name of a node or an adopted device")
    parser.add_argument("time", nargs="+", help="such as 45min, 2h or 1h30m; `off` ends a snooze")
    add_signature_options(parser, "why, such as defrosting")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, typed = site_of(args).require(), " ".join(args.time)
    seconds = 0 if typed.lower() in ("off", "0") else parse_duration_s(typed)
    zone = load_config(site.config_file).time_zone
    with session(site) as call:
        until_ms = call(snooze, args.node, seconds, *signature(args))
    if seconds:
        print(
            f"{args.node} is snoozed until {local_time(until_ms, zone)}. What is still wrong then will alert."
        )
    else:
        print(f"{args.node} is not snoozed.")
