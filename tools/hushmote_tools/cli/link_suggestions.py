"""The part of `hushmote links` that learns, which needs SciPy."""

import argparse
import json
import sys
from dataclasses import asdict, replace

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from hushmote.building.relationships.agreement import SiteAgreement
from hushmote.building.relationships.graph import gather
from hushmote.building.relationships.suggestions import (
    Suggestion,
    likeliest,
    opens_access,
    require_within_limits,
    site_graph,
)
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.ingest.files.edges import node_of, read_pairs
from hushmote.ingest.files.options import ReadOptions
from hushmote.series.export import csv_cells
from hushmote.store.building import Decisions
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms
from hushmote_models.links import predictor
from hushmote_models.links.graph import Graph
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.site_option import site_made_if_named


def suggest(args: argparse.Namespace) -> None:
    # The matrices are so small that more threads only wait for each other, and on a busy machine for long.
    with threadpool_limits(1):
        (_for_list if args.edges else _for_site)(args)


def _for_site(args: argparse.Namespace) -> None:
    site = site_made_if_named(args)
    with Store.for_reading(site.store_file) as store:
        social_graph = gather(load_config(site.config_file), store, now_ms := wall_clock_ms())
        agreement = SiteAgreement(store, social_graph.profiles, now_ms, site.store_file)
        settled = store.table(Decisions).all()
    graph, names = site_graph(social_graph), [profile.name for profile in social_graph.profiles]
    with progress("Learning") as report:
        found = likeliest(graph, names, args.top, args.method, report, settled, agreement)
    _show(
        [replace(it, opens_access=opens_access(social_graph, it.a, it.b)) for it in found], graph, args.json
    )
    if found and not args.json:
        print("\nA suggestion grants nothing. Answer it with --accept A B or --reject A B.")
    elif not len(graph.edges) and not args.json:
        print("No devices are closely related yet. Give them rooms or positions in site.toml.")


def _for_list(args: argparse.Namespace) -> None:
    options = ReadOptions(encoding=args.encoding, sheet=args.sheet)
    columns = tuple(map(str.strip, args.columns.split(","))) if args.columns else ()
    if len(columns) not in (0, 2) or len(set(columns)) == 1:
        raise UserError("--columns takes two different columns, as in --columns source,target")
    edges = [(node_of(a), node_of(b)) for a, b in read_pairs(args.edges, options, columns, are_edges=True)]
    pairs = read_pairs(args.score, options, columns) if args.score else []
    if not edges:
        raise UserError(f"{args.edges} lists no links")
    # In order of name, so that the order of the rows changes nothing. Two more stand for unknown nodes.
    names = sorted({name for edge in edges for name in edge})
    numbers, spare = {name: number for number, name in enumerate(names)}, len(names)
    graph = Graph.of(spare + 2, np.array([(numbers[a], numbers[b]) for a, b in edges]), args.directed)
    require_within_limits(graph, str(args.edges))
    if not args.score:
        with progress("Learning") as report:
            found = likeliest(graph, names, args.top, args.method, report)
        _show(found, graph, args.json)
        return

    nodes = [(node_of(a), node_of(b)) for a, b in pairs]
    asked = np.array([(numbers.get(a, spare), numbers.get(b, spare + (a != b))) for a, b in nodes], np.int64)
    if unknown := sorted({name for pair in nodes for name in pair} - numbers.keys()):
        print(f"{len(unknown):,} of the pairs' nodes have no link, such as {unknown[0]}.", file=sys.stderr)
    with progress("Learning") as report:
        chance = predictor.probabilities(graph, asked.reshape(-1, 2), args.method, report)
    _warn_if_small(graph)
    print("a,b,probability")
    sys.stdout.writelines(f"{csv_cells(*pair)},{p:.9g}\n" for pair, p in zip(pairs, chance, strict=True))


def _show(found: list[Suggestion], graph: Graph, as_json: bool) -> None:
    if found:
        _warn_if_small(graph)
    if as_json:
        print(json.dumps([asdict(each) for each in found], ensure_ascii=False))
    elif found:
        note = " (accepting lets them answer each other)"
        rows = [(it.a, it.b, f"{it.probability:.3f}", it.reason + note * it.opens_access) for it in found]
        print(tabulate(rows, ("a", "b", "probability", "reason"), disable_numparse=True))
    else:
        print("There is nothing to suggest.")


def _warn_if_small(graph: Graph) -> None:
    if not predictor.can_learn(graph):
        print(
            "There is too little to learn from, so this is the share of common neighbours, "
            "or of the hours in which a site's readings agreed.",
            file=sys.stderr,
        )
