"""hushmote run"""

import argparse
import logging

from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    from hushmote.daemon.gateway import run_gateway

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("hushmote").setLevel(logging.INFO)
    run_gateway(site_of(args))
