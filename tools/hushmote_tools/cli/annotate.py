"""hushmote annotate"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from hushmote.actions.describe import describe
from hushmote.building.datasheets.description import Description
from hushmote.building.datasheets.proposals import Proposal, for_a_new_node
from hushmote.building.datasheets.reader.annotator import Annotator
from hushmote.building.datasheets.reader.corrections import (
    FIELDS,
    corrected_facts,
    lesson_from_owner,
    lessons_from,
)
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.descriptions import Correction, Descriptions, Lesson
from hushmote.store.store import Store
from hushmote_models.datasheets.model import WordModel
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="PDF, HTML, Markdown or text")
    parser.add_argument(
        "--format",
        choices=("text", "json", "turtle", "n3", "td"),
        default="text",
        type=str.lower,
        help="td is a W3C Thing Description (default: text)",
    )
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="an object a line")
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--attach", metavar="NODE", help="say that this node is, or has, the device", **many)
    parser.add_argument("--accept", action="store_true", help="take the units, ranges and bounds proposed")
    parser.add_argument("--detach", metavar="NODE", help="take a node's descriptions off it", **many)
    parser.add_argument(
        "--set", type=_pair, metavar="FIELD=VALUE", help=f"correct {', '.join(FIELDS)}", **many
    )
    parser.add_argument("--teach", type=_pair, metavar="LABEL=CONCEPT", help="say what a label means", **many)
    parser.add_argument("--learn", action="store_true", help="make concepts of the labels left unmatched")
    add_site_option(parser)


def _pair(text: str) -> tuple[str, str]:
    name, _, value = (each.strip() for each in text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f'"{text}" needs a name, an equals sign and a value')
    return name, value


def run(args: argparse.Namespace) -> None:
    changes_site = args.attach or args.detach or args.set or args.teach or args.learn
    if not args.files and (args.attach or args.learn or not changes_site):
        raise UserError("name a datasheet: a PDF, HTML, Markdown or text file")
    if args.set and len(args.files) != 1:
        raise UserError("--set corrects one datasheet, so name one file")
    if args.accept and not args.attach:
        raise UserError("--accept needs --attach NODE")
    site = site_made_if_named(args) if changes_site or args.site else site_of(args)
    lessons, corrections = _learnt(site)
    annotator = Annotator(WordModel.shipped(), lessons, corrections)
    if changes_site:
        annotator, described, proposed = _change(args, site, annotator, lessons, corrections)
        _write(args, site, annotator, described, proposed)
        return
    described, failures = [], []
    for path in args.files:
        try:
            described.append(annotator.annotate(path))
        except UserError as error:  # the others are still described, each in its place
            described.append(Description("", note=str(error)))
            failures.append(str(error))
    if len(failures) < len(described):
        _write(args, site, annotator, described, [{} for _ in described])
    if failures:
        raise UserError("\n".join(failures))


def _learnt(site: Site) -> tuple[list[Lesson], list[Correction]]:
    if not site.exists():
        return [], []
    with Store.for_reading(site.store_file) as store:
        return store.table(Descriptions).lessons(), store.table(Descriptions).corrections()


def _change(
    args: argparse.Namespace,
    site: Site,
    annotator: Annotator,
    lessons: list[Lesson],
    corrections: list[Correction],
) -> tuple[Annotator, list[Description], list[dict[str, list[Proposal]]]]:
    from hushmote.daemon.session import session

    new = [lesson_from_owner(label, meaning, annotator.matcher) for label, meaning in args.teach]
    for pair in args.set:
        corrected_facts(*pair)
    first = [annotator.annotate(path) for path in args.files]
    fixes = [Correction(first[0].digest, field, value, first[0].text("title")) for field, value in args.set]
    grown = [lesson for each in first if args.learn for lesson in lessons_from(each, annotator.matcher)]
    new += [lesson for lesson in grown if lesson.label not in dict(args.teach)]
    annotator = Annotator(WordModel.shipped(), lessons + new, corrections + fixes)
    described = [annotator.annotate(path) for path in args.files] if new or fixes else first
    for path, description in zip(args.files, described, strict=True):
        if args.attach and not description.facts:
            raise UserError(f"{path} cannot be attached: {description.note}. Give its facts with --set.")
    with session(site) as call:
        proposed = call(
            describe,
            descriptions=described,
            attach=args.attach,
            accept=args.accept,
            detach=args.detach,
            lessons=new,
            corrections=fixes,
        )
    for lesson in new:
        print(f'Learnt that "{lesson.label}" is {lesson.concept or "no concept"}', file=sys.stderr)
    for by_node in proposed:
        for node, proposals in by_node.items():
            _report(node, proposals, args.accept)
    return annotator, described, proposed


def _report(node: str, proposals: list[Proposal], is_accepted: bool) -> None:
    lines = [f"Attached to {node}."]
    if proposals:
        lines[0] += " Accepted:" if is_accepted else " Proposed; run this again with --accept to take it:"
    for each in proposals:
        parts = [f"unit {each.unit or 'unknown'}"]
        if each.plausible:
            parts.append(f"plausible from {each.plausible.low:g} to {each.plausible.high:g}")
        if each.live is not None:
            parts.append(f"live bound {each.live:g}, history bound {each.history:g}")
        lines.append(f"  {each.channel}: {', '.join(parts)}")
        lines += [f"    {explanation}" for explanation in each.explanations]
    print("\n".join(lines), file=sys.stderr)


def _write(
    args: argparse.Namespace,
    site: Site,
    annotator: Annotator,
    described: list[Description],
    proposed: list[dict[str, list[Proposal]]],
) -> None:
    for path, description in zip(args.files, described, strict=True):
        if description.digest and not description.facts and args.format != "text":
            print(f"{path}: {description.note}.", file=sys.stderr)
    if args.format == "json":
        for path, description in zip(args.files, described, strict=True):
            print(json.dumps({"file": str(path), **description.as_dict()}))
    elif args.format == "td":
        from hushmote.building.datasheets.formats import thing_description

        mqtt = load_config(site.config_file).mqtt if site.exists() else None
        for description, by_node in zip(described, proposed, strict=True):
            for node, channels in (by_node or {description.name: for_a_new_node(description)}).items():
                if description.facts:
                    print(json.dumps(thing_description(description, node, channels, mqtt)))
    else:
        from hushmote.building.datasheets.formats import as_rdf, as_text

        if args.format != "text":
            print(
                as_rdf([each for each in described if each.facts], annotator.matcher.concepts, args.format),
                end="",
            )
        elif described:
            print(
                "\n\n".join(
                    f"{path}\n{as_text(each)}" for path, each in zip(args.files, described, strict=True)
                )
            )
