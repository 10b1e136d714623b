"""hushmote share"""

import argparse
from ipaddress import ip_address

from tabulate import tabulate

from hushmote.actions.sharing import share, unshare
from hushmote.config.parsing import load_config
from hushmote.daemon.alert_messages import dashboard_url
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.site.people import Role, people
from hushmote.times import iso
from hushmote_tools.cli.site_option import add_site_option, site_of

_MAY = {Role.READER: "read", Role.RESPONDER: "read and acknowledge"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="a person's name. Without one, it lists who has a link")
    option = parser.add_mutually_exclusive_group().add_argument
    option("--acknowledge", action="store_true", help="let them acknowledge alerts too, under that name")
    option("--revoke", action="store_true", help="take their link back")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    if args.name is None:
        if args.revoke or args.acknowledge:
            raise UserError('give a name, as in: hushmote share "Night nurse" --acknowledge')
        rows = [(it.name, _MAY[it.role], iso(it.since_ms // 1000 * 1000)) for it in people(site.folder)]
        print(
            tabulate(rows, ["name", "may", "since"], disable_numparse=True) if rows else "Nobody has a link."
        )
    elif args.revoke:
        with session(site) as call:
            call(unshare, args.name)
        print(f"The link of {args.name} no longer works.")
    else:
        _give(site, args.name, args.acknowledge)


def _give(site: Site, name: str, may_acknowledge: bool) -> None:
    config = load_config(site.config_file)
    if not (http := config.http):
        raise UserError(f"{site.config_file} has no [http] table, so there is no dashboard. Add one.")
    with session(site) as call:
        key = call(share, name, may_acknowledge)
    may = _MAY[Role.RESPONDER if may_acknowledge else Role.READER]
    print(f"With this link {name} can {may}. It is shown only now, and replaces any that they had.\n")
    print(f"{dashboard_url(config).partition('#')[0]}#key={key}")
    if not config.alerts.dashboard_url and all(ip_address(each).is_loopback for each in http.listen):
        print("\nIt works only on this machine, until you set `listen` under [http].")
