"""hushmote import"""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hushmote.api.import_preview import SeriesPreview
from hushmote.api.importing import Imported, import_files, refuse_mixing
from hushmote.api.site import OpenSite, open_site
from hushmote.building.files import FOLDER
from hushmote.building.plan import Form, Plan
from hushmote.errors import UserError
from hushmote.ingest.files.problems import shown
from hushmote.series.deleting import Extent
from hushmote.store.imports import Import
from hushmote.times import iso
from hushmote_tools.cli.confirming import can_ask, confirm, extent_table, table, when
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option, site_of

_LAST = object()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="readings, a list of rooms, Turtle, or a folder"
    )
    parser.add_argument(
        "--name-by", choices=["file", "folder"], help="whether files of one name in two folders are one node"
    )
    parser.add_argument("--rooms", action="store_true", help="the files list rooms, though they hold times")
    parser.add_argument("--json", action="store_true", help="report for programs")
    option = parser.add_argument
    option("--dry-run", action="store_true", help="only show what would be stored or undone")
    option("--yes", action="store_true", help="do not ask before adding to a live node, or before an undo")
    which = "take back the last import, or one with this number or file name"
    option("--undo", nargs="?", const=_LAST, type=str, metavar="WHICH", help=which)
    option("--list", action="store_true", help="list the imports so far")
    add_site_option(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.files) + (args.undo is not None) + args.list != 1:
        raise UserError("give either files to import, or --undo, or --list")
    if args.files:
        _import(args)
    elif args.list:
        _list(open_site(site_of(args).folder), args.json)
    else:
        _undo(open_site(site_of(args).folder), args)


def _import(args: argparse.Namespace) -> None:
    site = site_of(args) if args.site else site_of(args).require()
    how = recording_options(args, site), args.name_by, args.rooms, progress
    done = import_files(site, args.files, *how, args.dry_run, None if args.yes else _confirm_live)
    if args.json:
        totals: dict[str, object] = {
            "stored": done.stored,
            "known": done.known,
            "conflicting": done.conflicting,
        }
        totals |= {"series": [_fields(asdict(each)) for each in done.series]} if args.dry_run else {}
        print(json.dumps({**totals, **(_counts(done.plan) if done.plan else {})}))
        return
    if done.plan:
        print(_building(done.plan, done.replaced, "would have" if args.dry_run else "has"))
    if args.dry_run:
        print(_preview_table(done.series) + "\n" if done.series else "", end="")
        print(f"It would store {done.stored:,} samples. Nothing was written.")
    elif done.recordings:
        print(_samples(done))


def _confirm_live(adding: Sequence[SeriesPreview]) -> None:
    names = ", ".join(sorted({each.node for each in adding}))
    if can_ask():
        print(_preview_table(adding), file=sys.stderr)
        confirm(f"Add these to the live history of {names}?")
    else:
        refuse_mixing(adding)
        print(f"Adding to the history of {names}. `hushmote import --undo` takes it back.", file=sys.stderr)


def _preview_table(series: Sequence[SeriesPreview]) -> str:
    rows = [
        [it.node + " (live)" * it.is_live, it.channel, it.unit, when(it.start_ms), when(it.end_ms - 1)]
        + [f"{count:,}" for count in (it.new, it.known, it.conflicting, it.overlap)]
        for it in series
    ]
    return table(rows, ["node", "channel", "unit", "first", "last", "new", "known", "conflicting", "overlap"])


def _undo(site: OpenSite, args: argparse.Namespace) -> None:
    if args.undo == "":  # as from a script's unset variable, which must not mean the last
        raise UserError("the name after --undo is empty")
    which = "" if args.undo is _LAST else args.undo
    if can_ask() and not (args.yes or args.dry_run):
        planned = site.undo_import(which, dry_run=True)
        print(extent_table(planned.extents), file=sys.stderr)
        confirm(f"Take back {_named(planned.taken_back)}?")
        undone = site.undo_import(planned.taken_back.id)
    else:
        undone = site.undo_import(which, args.dry_run)
        if not args.json:
            print(extent_table(undone.extents))
    if args.json:
        print(json.dumps(_import_fields(undone.taken_back, undone.extents)))
    else:
        verb, count = (
            "It would take" if args.dry_run else "Took",
            sum(each.samples for each in undone.extents),
        )
        print(f"{verb} back {_named(undone.taken_back)}: {count:,} samples.")
    for name in undone.taken_back.building:
        print(f"Its file {FOLDER}/{name} stays, until you delete it.", file=sys.stderr)
    for number in undone.shared_with:
        print(f"Import {number} had some of the same samples. Repeat it to store them.", file=sys.stderr)


def _list(site: OpenSite, as_json: bool) -> None:
    imports = site.imports()
    if as_json:
        print(json.dumps([{**_import_fields(*each), "state": each[0].state} for each in imports]))
        return
    rows = [
        [
            *(str(it.id), when(it.time_ms), it.state, f"{sum(each.samples for each in extents):,}"),
            *(_some(sorted({each.node for each in extents})), _file_names(it)),
        ]
        for it, extents in imports
    ]
    headers = ["import", "time", "state", "samples", "nodes", "files"]
    print(table(rows, headers) if rows else "Nothing has been imported.")


def _import_fields(it: Import, extents: Sequence[Extent]) -> dict[str, object]:
    series = [_fields(each._asdict()) for each in extents]
    return {"import": it.id, "time": iso(it.time_ms), "files": it.files, "series": series}


def _fields(values: Mapping[str, Any]) -> dict[str, object]:
    return {
        name.removesuffix("_ms"): iso(value) if name.endswith("_ms") else value
        for name, value in values.items()
        if value is not None
    }


def _named(it: Import) -> str:
    return f"import {it.id}, of {_file_names(it)} at {when(it.time_ms)}"


def _file_names(it: Import) -> str:
    return _some([shown(Path(each).name) for each in it.files])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")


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


def _building(plan: Plan, replaced: list[str], has: str) -> str:
    found = _counts(plan)
    pairs = found.pop("neighbours")
    lines = [
        f"The site {has} "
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
