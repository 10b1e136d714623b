"""hushmote snooze"""

import argparse
import re

from hushmote.actions.alerts import snooze
from hushmote.alerts.wording import local_time
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote_tools.cli.alerts import add_signature_options, signature
from hushmote_tools.cli.site_option import add_site_option, site_of

_UNITS_S = {"s|sec|second": 1, "m|min|minute": 60, "h|hr|hour": 3600, "d|day": 86_400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", type=composed, help="the name of a node or an adopted device")
    parser.add_argument("time", nargs="+", help="such as 45min, 2h or 1h30m; `off` ends a snooze")
    add_signature_options(parser, "why, such as defrosting")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, seconds = site_of(args).require(), _seconds(" ".join(args.time))
    zone = load_config(site.config_file).time_zone
    with session(site) as call:
        until_ms = call(snooze, args.node, seconds, *signature(args))
    if seconds:
        print(
            f"{args.node} is snoozed until {local_time(until_ms, zone)}. What is still wrong then will alert."
        )
    else:
        print(f"{args.node} is not snoozed.")


def _seconds(text: str) -> int:
    rest, seconds = text.lower(), 0.0
    for names, size_s in _UNITS_S.items():
        part = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?(?:{names})s?(?![a-z])")
        seconds += sum(map(float, part.findall(rest))) * size_s
        rest = part.sub("", rest)
    if rest.strip() and text.lower() not in ("off", "0"):
        raise UserError(f'"{text[:40]}" is not a length of time. Write it with its unit, like 45min or 2h.')
    return round(seconds)
