"""hushmote doctor"""

import argparse

from hushmote.doctor import run_checks
from hushmote.errors import UserError
from hushmote_tools.cli.site_option import add_site_option, site_of
from hushmote_tools.settings_check import check_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    ailing = []
    for subject, problem, remark in run_checks(site_of(args).require(), check_settings):
        text = problem or remark
        print(f"{'FIX ' if problem else 'ok  '} {subject}{f': {text}' if text else ''}", flush=True)
        ailing += [subject] if problem else []
    if ailing:
        raise UserError(f"to be put right: {', '.join(dict.fromkeys(ailing))}")
