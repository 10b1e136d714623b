"""hushmote service"""

import argparse
import shlex
import sys
from pathlib import Path

from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.site.systemd_unit import unit_for
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = "where to write it, or - for standard output (default: hushmote.service in the site)"
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=where)
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    read_declared(site := site_of(args))
    if str(args.file) == "-":
        sys.stdout.write(unit_for(site))
        return
    path = (args.file or site.folder / "hushmote.service").resolve()
    if path.suffix != ".service":
        raise UserError(f"systemd needs the name to end in .service, and {path.name} does not")
    path.write_text(unit_for(site))
    print(f"Wrote {path}. To run the gateway now and at every boot:")
    print(f"  sudo install -m 644 {shlex.quote(str(path))} /etc/systemd/system/")
    print(f"  sudo systemctl daemon-reload && sudo systemctl enable --now {shlex.quote(path.name)}")
