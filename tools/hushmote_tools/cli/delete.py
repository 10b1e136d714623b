"""hushmote delete"""

import argparse
from datetime import datetime, tzinfo
from functools import partial

from hushmote.actions.corrections import Deleted
from hushmote.alerts.wording import zone_of
from hushmote.api.site import open_site
from hushmote.errors import UserError
from hushmote.times import iso, parse_iso
from hushmote_tools.cli.confirming import can_ask, confirm, extent_table
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("node", metavar="NODE", help="with no channel or time, its settings and keys go too")
    option("channel", metavar="CHANNEL", nargs="?", help="only this channel's history")
    option("--from", dest="start", metavar="TIME", help="ISO 8601 with its zone, like 2027-03-01T09:30+01:00")
    option("--to", dest="end", metavar="TIME", help="not included")
    option("--reason", default="", metavar="TEXT", help="for the audit log and reports")
    option("--dry-run", action="store_true", help="only show what would go")
    option("--yes", action="store_true", help="do not ask. It is needed where there is no terminal")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = open_site(site_of(args).folder)
    zone = zone_of(site.config())
    start_ms, end_ms = (None if it is None else _certain_ms(it, zone) for it in (args.start, args.end))
    delete = partial(site.delete, args.node, args.channel, start_ms, end_ms, args.reason)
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


def _certain_ms(text: str, zone: tzinfo) -> int:
    """A guess at the zone would delete the wrong hours for good."""
    if (local_ms := parse_iso(text, zone)) != (utc_ms := parse_iso(text)):
        raise UserError(
            f'"{text}" could be the time in {zone}, as in the report, or UTC, as in the export. '
            f"Write {datetime.fromtimestamp(local_ms / 1000, zone).isoformat()} or {iso(utc_ms)}."
        )
    return utc_ms


def _show(deleted: Deleted) -> None:
    print(extent_table(deleted.extents) if deleted.extents else "It has no samples.")
    if deleted.settings:
        print(f"It is taken out of site.toml: {', '.join(deleted.settings)}.")
    if deleted.keys:
        print("Its keys are revoked, so its board needs flashing to be used again.")
    if deleted.is_live:
        print("The node stays in site.toml, and what it has yet to deliver will be stored.")
