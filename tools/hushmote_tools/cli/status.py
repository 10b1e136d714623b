"""hushmote status, and hushmote train status"""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from hushmote.building.requests.status import LEARNT, Column, judge, learnt_file, read_learnt, write_learnt
from hushmote.config.applications import APPLICATIONS, measure_in
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.ingest.files.rows import WholeRows, read_rows
from hushmote.series.export import csv_cells
from hushmote.series.text import iso_times
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named, site_of
from hushmote_tools.training.status import learn_status

_ROWS_AT_ONCE = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_trace_options(parser)
    add_site_option(parser)


def _add_trace_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "trace", type=Path, metavar="TRACE", help="a recording, in any form that `import` reads"
    )
    parser.add_argument(
        "--application",
        required=True,
        choices=APPLICATIONS,
        type=lambda text: re.sub(r"[- ]", "_", text.lower()),
        help="what the status is about",
    )
    add_recording_options(parser)


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    _add_trace_options(parser)
    parser.argument_default = argparse.SUPPRESS  # so that a --site before `status` is kept
    add_site_option(parser)
    parser.add_argument("--label", required=True, metavar="COLUMN", help="the column with each row's status")


def run(args: argparse.Namespace) -> None:
    site = site_made_if_named(args)
    thresholds = load_config(site.config_file).applications[args.application]
    learnt = read_learnt(learnt_file(site.folder, args.application))
    rows = _read(args, learnt.label if learnt else "")
    judged = judge(_columns(rows), len(rows.time_ms), thresholds, learnt)
    if not judged.numbers.any():
        raise UserError(f"{args.trace} has {judged.statuses[0].reason}. Name its columns so.")
    if learnt and not any(status.basis == LEARNT for status in judged.statuses):
        print(
            f"What was learnt needs {learnt.channels(learnt.classifiers[0])}, so thresholds decide.",
            file=sys.stderr,
        )

    ends = [
        f"{_cell(status.word or '')},{csv_cells(status.basis, status.reason)}\n" for status in judged.statuses
    ]
    print("time,node,status,basis,reason")
    for start in range(0, len(rows.time_ms), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        cells = zip(
            iso_times(rows.time_ms[some]), rows.nodes[some], judged.numbers[some].tolist(), strict=True
        )
        sys.stdout.write("".join(f"{time},{_cell(node)},{ends[number]}" for time, node, number in cells))


def train(args: argparse.Namespace) -> None:
    if not args.site:
        site_of(args).require()
    rows = _read(args, args.label, labelled=True)
    with progress("Learning") as report, threadpool_limits(1):
        learnt, outcome = learn_status(_columns(rows), rows.time_ms, args.label, rows.labels.tolist(), report)
    write_learnt(path := learnt_file(site_made_if_named(args).folder, args.application), learnt)
    print(f"{outcome} It is kept in {path}.")


def _read(args: argparse.Namespace, label: str, labelled: bool = False) -> WholeRows:
    with progress(f"Reading {args.trace.name}") as report:
        return read_rows(args.trace, recording_options(args, site_of(args)), label, labelled, report)


def _columns(rows: WholeRows) -> list[Column]:
    return [
        Column(name, measure_in(name), rows.units.get(name, ""), rows.values[name]) for name in rows.values
    ]


@cache
def _cell(text: str) -> str:
    """A label such as -1 is no formula, and stays as it was written."""
    return text if re.fullmatch(r"[-+]?[\d.]*", text) else csv_cells(text)
