"""hushmote dashboard"""

import argparse
import socket
from ipaddress import ip_address

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.people import new_owners_key, owners_key
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--new-key", action="store_true", help="sign every browser out")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    """It opens no browser, since other users could read the link among that program's arguments."""
    site = site_of(args).require()
    if not (http := load_config(site.config_file).http):
        raise UserError(f"{site.config_file} has no [http] table, so there is no dashboard. Add one.")
    key = (not args.new_key and owners_key(site.folder)) or new_owners_key(site.folder)
    print("While `hushmote run` is running, open this once in each of your browsers. Keep it to yourself.\n")
    for host in dict.fromkeys(map(_host, http.listen)):
        print(f"{http.scheme}://{host}:{http.port}/#key={key}")


def _host(address: str) -> str:
    if ip_address(address).is_unspecified:
        return f"{socket.gethostname().lower().partition('.')[0]}.local"
    return f"[{address}]" if ":" in address else address
