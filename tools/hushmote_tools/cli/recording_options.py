"""The flags that describe a recorded file, for every command that reads one."""

import argparse
import sys
from functools import cache

from hushmote.config.parsing import load_config
from hushmote.ingest.files.options import DECIMAL_MARKS, ReadOptions
from hushmote.names import composed
from hushmote.site.folder import Site


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file", "Needed only where an error asks for one.")
    one = group.add_argument

    def many(flag: str, metavar: str, purpose: str) -> None:
        one(flag, action="append", default=[], metavar=metavar, help=f"{purpose} (may be repeated)")

    many("--time-column", "NAME", "column that holds the time, or a part of it")
    many("--node-column", "NAME", "column that names the node")
    one("--channel-column", metavar="NAME", help="column that names the channel, in a long file")
    one("--value-column", metavar="NAME", help="column that holds the value, in a long file")
    one("--node", metavar="NAME", help="name for the file's one node (default: the file's name)")
    one("--channel", metavar="NAME", help="name for the file's one channel")
    many("--keep", "NAME", "read only this channel")
    many("--ignore", "NAME", "leave out this column, channel or node")
    one("--header", metavar="NAME,NAME,...", help="column names, for a file that has none")
    one(
        "--timezone",
        metavar="ZONE",
        help="zone of local times, such as UTC or Europe/Rome (default: the site's)",
    )
    one("--time-format", metavar="FORMAT", help="a strptime format, excel, or s, ms, us or ns since 1970")
    one("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date such as 01/02/2024")
    one(
        "--repeated-hour",
        choices=["first", "second"],
        help="which pass of the hour that summer time repeats is meant, where the rows do not show it",
    )
    one("--decimal", choices=["point", "comma"], help="the decimal mark")
    one(
        "--unit",
        action="append",
        default=[],
        type=_channel_and_unit,
        metavar="CHANNEL=UNIT",
        help="unit of a channel's values, which are not converted (may be repeated)",
    )
    many("--missing", "CODE", "number or word that stands for no value, such as -200")
    one("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    one("--sheet", metavar="NAME", help="sheet of an .xlsx workbook")


def recording_options(args: argparse.Namespace, site: Site | None = None) -> ReadOptions:
    has_config = site is not None and site.exists() and not args.timezone
    return ReadOptions(
        time_columns=tuple(args.time_column),
        node_columns=tuple(args.node_column),
        channel_column=args.channel_column,
        value_column=args.value_column,
        node=args.node,
        channel=args.channel,
        keep=tuple(args.keep),
        ignore=tuple(args.ignore),
        header=tuple(args.header.split(",")) if args.header else (),
        timezone=args.timezone,
        time_format=args.time_format,
        date_order=args.date_order,
        repeated_hour=args.repeated_hour,
        decimal=DECIMAL_MARKS.get(args.decimal),
        units=dict(args.unit),
        missing=tuple(args.missing),
        encoding=args.encoding,
        sheet=args.sheet,
        site_zone=load_config(site.config_file).declared_time_zone if site and has_config else None,
        note=cache(lambda text: print(text, file=sys.stderr)),  # each is said once
    )


def _channel_and_unit(text: str) -> tuple[str, str]:
    channel, _, unit = composed(text).rpartition("=")
    if not channel or not unit:
        raise argparse.ArgumentTypeError(f"{text!r} is not CHANNEL=UNIT, such as temperature=°F")
    return channel, unit
