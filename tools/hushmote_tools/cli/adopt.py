"""hushmote adopt"""

import argparse

from hushmote.actions.devices import adopt
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("device", type=str, metavar="ID", help="as `hushmote devices` shows it, or mqtt:TOPIC")
    option("name", metavar="NAME", nargs="?", default="", help="by default, what its hub calls it")
    option("--key", default="", metavar="HEX", help="for an encrypted BTHome device")
    option("--all", action="store_true", help="every device whose id starts with ID, such as zigbee2mqtt")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.all and (args.name or args.key):
        raise UserError("--all takes no name and no key, since each device needs its own")
    with session(site_of(args)) as call:
        adopted = call(adopt, device=args.device, name=args.name, key=args.key, bulk=args.all)
    for device in adopted:
        print(
            f"Adopted {device.id} as {device.name}." + ("" if device.seen else " It has not been seen yet.")
        )
