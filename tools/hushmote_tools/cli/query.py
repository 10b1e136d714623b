"""hushmote query"""

import argparse
import sys

from hushmote import open_site
from hushmote.building.sparql import protocol
from hushmote_tools.cli.site_option import add_site_option, site_of

_FORMATS = {
    "csv": [protocol.CSV],
    "json": [protocol.JSON],
    "xml": [protocol.XML, protocol.RDF_XML],
    "turtle": [protocol.TURTLE],
    "ntriples": [protocol.N_TRIPLES],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", type=str, metavar="QUERY", help="SPARQL, or - to read it from standard input"
    )
    parser.add_argument(
        "--format", choices=_FORMATS, type=str.lower, help="default: csv, or turtle for a graph"
    )
    parser.add_argument(
        "--seconds", type=_seconds, default=protocol.Limits.time_s, help="time limit (default: %(default)s)"
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = open_site(site_of(args).folder)
    query = args.query
    if query == "-":
        query = sys.stdin.buffer.read(protocol.MAX_QUERY_BYTES + 1).decode(errors="surrogateescape")
    accept = _FORMATS.get(args.format, [protocol.CSV, protocol.TURTLE])
    text = site.query_as(query, accept, args.seconds)
    # Lines end as the terminal's do. A name holds no line break, so only imported text could tell.
    print(text.replace("\r\n", "\n").removesuffix("\n"))


def _seconds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 86_400):
        raise argparse.ArgumentTypeError("give a whole number from 1 to 86400")
    return int(text)
