"""hushmote replay"""

import argparse
import json
import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tabulate import tabulate

from hushmote.daemon.declared import read_declared
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.pipeline.pipeline import Pipeline
from hushmote.site.config import DEFAULT_HEARTBEAT_S, MAX_HEARTBEAT_S, Kind
from hushmote.site.folder import Site
from hushmote.site.lock import locked
from hushmote.store.store import Store
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.core.settings import MAX_PERIOD_S
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option
from hushmote_tools.recordings.reader import read_recording
from hushmote_tools.simulator.node_replay import Conditions, Outcome
from hushmote_tools.simulator.plan import Plan, Wishes, make_plan
from hushmote_tools.simulator.replay import replay
from hushmote_tools.simulator.trace import gather


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("trace", type=Path, metavar="FILE")
    add_site_option(parser, "keep nothing")
    for name, purpose in (("live", "a live value"), ("history", "a stored sample")):
        bound = {"action": "extend", "nargs": "+", "default": [], "metavar": "CHANNEL=BOUND"}
        option(f"--{name}", type=_bound, help=f"how far {purpose} may be from the reading", **bound)  # type: ignore[arg-type]
    option(
        "--period",
        type=_within(1, MAX_PERIOD_S),
        metavar="S",
        help="between samples (default: as in the file)",
    )
    option("--heartbeat", type=_within(1, MAX_HEARTBEAT_S), default=DEFAULT_HEARTBEAT_S, metavar="S",
           help="the longest silence (default: %(default)s)")  # fmt: skip
    option(
        "--frame-size", type=_within(MIN_FRAME_SIZE, MAX_FRAME_SIZE), default=MAX_FRAME_SIZE, metavar="BYTES"
    )
    option(
        "--loss", type=_within(0, 0.9, float), default=0, help="share of frames and of receipts that is lost"
    )
    option("--seed", type=int, default=1, help="for the losses")
    option("--live-csv", type=Path, metavar="FILE", help="write what a subscriber held at each sample")
    option("--json", action="store_true", help="report for programs")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.site and Site(args.site).exists():
        declared = read_declared(Site(args.site))
        if declared.keys or declared.config.nodes:
            raise UserError(
                f"{args.site} has real nodes, and a replay would mix with them. Name a new folder."
            )
    if args.live_csv and args.live_csv.exists() and args.live_csv.samefile(args.trace):
        raise UserError("--live-csv would overwrite the recording")
    with progress(f"Reading {args.trace.name}") as report:
        recording = gather(read_recording(args.trace, recording_options(args), report))
    plan = make_plan(recording, Wishes(dict(args.live), dict(args.history), args.period, args.heartbeat))

    with ExitStack() as stack:
        site = Site(args.site or Path(stack.enter_context(tempfile.TemporaryDirectory()))).ensure()
        stack.enter_context(locked(site))
        store = stack.enter_context(Store.for_writing(site.store_file))
        if taken := sorted({series.node for series in store.series.all()} & set(plan.nodes)):
            raise UserError(f'{site.folder} has history for "{taken[0]}" already. Name a new folder.')
        live_csv = args.live_csv and stack.enter_context(args.live_csv.open("w", encoding="utf-8"))
        with progress("Replaying") as report:
            outcome = replay(store, plan, Conditions(args.frame_size, args.loss, args.seed), live_csv, report)
        store.commit()
        facts = _facts(plan, outcome)
        plan.lives.clear()  # the analyses need their memory
        if args.site:
            pipeline = Pipeline(store)
            # Only the dashboard reads roll-ups, and the gateway that serves it catches up on them.
            pipeline.analyses = [each for each in pipeline.analyses if each.name != "rollups"]
            pipeline.analyse(read_declared(site).config)
            store.commit()
    print(json.dumps(facts) if args.json else _summary(facts))


def _facts(plan: Plan, outcome: Outcome) -> dict[str, object]:
    channels = {channel.name: channel for node in plan.nodes.values() for channel in node.channels}
    return {
        "frames": outcome.frames,
        "samples": outcome.samples,
        "nodes": len(plan.nodes),
        "period_s": next(iter(plan.nodes.values())).period_s,
        "left_out": sum(life.left_out for lives in plan.lives.values() for life in lives),
        "out_of_range": outcome.out_of_range,
        "channels": [
            {"channel": name, "frames_asked": outcome.asked_by[name]}
            | ({"live": each.live, "history": each.history} if each.kind is Kind.ANALOGUE else {})
            for name, each in channels.items()
        ],
    }


def _summary(facts: dict) -> str:  # type: ignore[type-arg]
    rows = [
        [each.get(key) for key in ("channel", "live", "history", "frames_asked")]
        for each in facts["channels"]
    ]
    headers = ["channel", "live bound", "history bound", "frames it asked for"]
    lines = [
        tabulate(rows, headers, missingval="exact", disable_numparse=[0], intfmt=","),
        "",
        f"Simulated nodes: {facts['nodes']}, sampling every {facts['period_s']} s.",
        f"They sent {facts['frames']:,} frames for {facts['samples']:,} samples: "
        f"{1 - facts['frames'] / facts['samples']:.1%} saved.",
    ]
    if facts["left_out"]:
        lines.append(
            f"{facts['left_out']:,} values were left out: another was nearer to the same sampling time."
        )
    if facts["out_of_range"]:
        lines.append(f"{facts['out_of_range']:,} values were too large for a node, and are gaps.")
    return "\n".join(lines)


def _bound(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"write it like temperature=0.5, not {text}")
    return composed(name), _within(0, 1e15, float)(number)


def _within(low: float, high: float, kind: type = int) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            wanted = "a whole number" if kind is int else "a number, with a decimal point,"
            raise argparse.ArgumentTypeError(f"must be {wanted} from {low:g} to {high:g}, not {text}")
        return value  # type: ignore[no-any-return]

    return parse
