"""hushmote delete"""

import argparse
from functools import partial

from hushmote.actions.corrections import Deleted
from hushmote.api.site import open_site
from hushmote.errors import UserError
from hushmote.times import parse_iso
from hushmote_tools.cli.confirming import can_ask, confirm, extent_table
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("node", metavar="NODE", help="with no channel or time, its settings and keys go too")
    option("channel", metavar="CHANNEL", nargs="?", help="only this channel's history")
    option("--from", dest="start", type=parse_iso, metavar="TIME", help="ISO 8601; UTC if no zone")
    option("--to", dest="end", type=parse_iso, metavar="TIME", help="not included")
    option("--reason", default="", metavar="TEXT", help="for the audit log and reports")
    option("--dry-run", action="store_true", help="only show what would go")
    option("--yes", action="store_true", help="do not ask. It is needed where there is no terminal")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = open_site(site_of(args).folder)
    delete = partial(site.delete, args.node, args.channel, args.start, args.end, args.reason)
    if args.yes and not args.dry_run:
        _show(deleted := delete())
    else:
        _show(delete(dry_run=True))
        if args.dry_run:
            print("Nothing was deleted.")
            return
        if not can_ask():
            raise UserError("nothing was deleted. There is no terminal to ask at, so add --yes.")
        confirm("Delete this? Only a backup can bring it back.")
        deleted = delete()
    print(f"Deleted {sum(each.samples for each in deleted.extents):,} samples of {args.node}.")


def _show(deleted: Deleted) -> None:
    print(extent_table(deleted.extents) if deleted.extents else "It has no samples.")
    if deleted.settings:
        print(f"It is taken out of site.toml: {', '.join(deleted.settings)}.")
    if deleted.keys:
        print("Its keys are revoked, so its board needs flashing to be used again.")
    if deleted.is_live:
        print("It stays in site.toml, and what it has yet to deliver will be stored.")
