"""hushmote import"""

import argparse
import json
from pathlib import Path

from hushmote.api.importing import Imported, import_files
from hushmote.building.files import FOLDER
from hushmote.building.plan import Form, Plan
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="readings, a list of rooms, Turtle, or a folder"
    )
    parser.add_argument(
        "--name-by", choices=["file", "folder"], help="whether files of one name in two folders are one node"
    )
    parser.add_argument("--rooms", action="store_true", help="the files list rooms, though they hold times")
    parser.add_argument("--json", action="store_true", help="report for programs")
    add_site_option(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args) if args.site else site_of(args).require()
    done = import_files(site, args.files, recording_options(args, site), args.name_by, args.rooms, progress)
    if args.json:
        totals = {"stored": done.stored, "known": done.known, "conflicting": done.conflicting}
        print(json.dumps(totals | (_counts(done.plan) if done.plan else {})))
        return
    if done.plan:
        print(_building(done.plan, done.replaced))
    if done.recordings:
        print(_samples(done))


def _samples(done: Imported) -> str:
    text = f"Stored {done.stored:,} samples."
    if done.known:
        text += f" {done.known:,} were there already."
    if done.conflicting:
        text += f" {done.conflicting:,} differ from a value stored for the same moment; both are kept."
    return text


def _counts(plan: Plan) -> dict[str, int]:
    return {
        "storeys": len(plan.of_form(Form.STOREY)),
        "rooms": len(plan.of_form(Form.ROOM)),
        "lifts": len(plan.of_form(Form.LIFT)),
        "neighbours": sum(map(len, plan.neighbours.values())) // 2,
        "sensors": sum(fitting.is_sensor for fitting in plan.fitted) + len(plan.listed),
    }


def _building(plan: Plan, replaced: list[str]) -> str:
    found = _counts(plan)
    pairs = found.pop("neighbours")
    lines = [
        "The site has "
        + ", ".join(f"{n:,} {what[:-1] if n == 1 else what}" for what, n in found.items())
        + ".",
        f"Pairs of neighbouring rooms: {pairs:,}." if pairs else "Which rooms are neighbours is unknown.",
    ]
    loose = [repr(room.name) for room in plan.of_form(Form.ROOM) if not plan.around(room.iri, Form.STOREY)]
    if loose:
        lines.append(
            f"On no known storey: {', '.join(loose[:5])}"
            + (f" and {len(loose) - 5} more." if loose[5:] else ".")
        )
    lines += (f"Replaced {FOLDER}/{name}, and kept the last one as {name}.old." for name in replaced)
    return "\n".join(lines)
