"""The --site flag."""

import argparse
import os
import sys
from pathlib import Path

from hushmote.site.folder import Site
from hushmote.site.lock import settled


def add_site_option(parser: argparse.ArgumentParser, default: str = "$HUSHMOTE_SITE, or this folder") -> None:
    parser.add_argument("--site", type=Path, metavar="DIR", help=f"the site's folder (default: {default})")


def site_of(args: argparse.Namespace) -> Site:
    return settled(Site(args.site or Path(os.environ.get("HUSHMOTE_SITE", "."))))


def site_made_if_named(args: argparse.Namespace) -> Site:
    site = site_of(args)
    if args.site and not site.exists():
        site.ensure()
        print(f"Made a new site in {site.folder}", file=sys.stderr)
    return site.require()
