"""hushmote replay"""

import argparse
import json
import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from hushmote.alerts.engine import Raised
from hushmote.building.places import with_rooms
from hushmote.config.charge import CHIPS, RADIOS, describe
from hushmote.config.node_settings import check_limits
from hushmote.config.sampler import who_samples
from hushmote.config.settings import DEFAULT_HEARTBEAT_S, MAX_HEARTBEAT_S, Kind, SiteConfig
from hushmote.config.thresholds import Thresholds
from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.ingest.files.reader import read_recording
from hushmote.ingest.pipeline import Pipeline
from hushmote.names import composed
from hushmote.reports.report import keep_declared_terms
from hushmote.site.folder import Site
from hushmote.site.lock import locked
from hushmote.store.store import Store
from hushmote.times import iso, parse_iso, wall_clock_ms
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.core.settings import MAX_PERIOD_S
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option
from hushmote_tools.simulator.equipment import SENSORS, Build, build_node, equip, require_sources
from hushmote_tools.simulator.node_replay import Conditions, Outcome
from hushmote_tools.simulator.plan import Plan, ReplayOptions, make_plan
from hushmote_tools.simulator.replay import replay
from hushmote_tools.simulator.trace import gather

_ALERT_COLUMNS = ["time", "message", "began", "ended"]
_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("trace", type=Path, metavar="FILE", help="a recording, in any form that `import` reads")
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
        "--frame-size",
        type=_within(MIN_FRAME_SIZE, MAX_FRAME_SIZE),
        default=MAX_FRAME_SIZE,
        metavar="BYTES",
        help="default: %(default)s",
    )
    option(
        "--loss", type=_within(0, 0.9, float), default=0, help="share of frames and of receipts that is lost"
    )
    option("--outage", type=_span, action="append", default=[], metavar="FROM/TO",
           help="the link is down between these times (may be repeated)")  # fmt: skip
    option("--seed", type=int, default=1, help="for the losses (default: 1)")
    option("--board", choices=CHIPS, help="sample and sleep as this board would, and model its battery")
    option("--sensor", choices=SENSORS, action="append", default=[], metavar="NAME",
           help="of that board, and may be repeated: %(choices)s")  # fmt: skip
    option("--radio", choices=RADIOS, help="of that board (default: espnow)")
    option("--live-csv", type=Path, metavar="FILE", help="write what a subscriber held at each sample")
    option("--json", action="store_true", help="report for programs")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if (args.sensor or args.radio) and not args.board:
        raise UserError("--sensor and --radio describe a board. Add one, such as --board esp32s3")
    config = SiteConfig({})
    if args.site and Site(args.site).exists():
        config = (declared := read_declared(Site(args.site))).config
        if declared.keys or declared.config.nodes:
            raise UserError(
                f"{args.site} has real nodes, and a replay would mix with them. Name a new folder."
            )
    if args.live_csv and args.live_csv.exists() and args.live_csv.samefile(args.trace):
        raise UserError("--live-csv would overwrite the recording")
    with progress(f"Reading {args.trace.name}") as report:
        recording = gather(
            read_recording(
                args.trace, recording_options(args, Site(args.site) if args.site else None), report
            )
        )
    plan = make_plan(
        recording, ReplayOptions(dict(args.live), dict(args.history), args.period, args.heartbeat)
    )
    if config.table:
        check_limits(replace(config, nodes=plan.nodes), config.table)
    plan.builds.update(_builds(args, plan))
    with Store.in_memory() as empty:  # the recording's nodes are in the rooms that site.toml has them in now
        thresholds = with_rooms(replace(config, nodes=plan.nodes), empty, wall_clock_ms()).thresholds
    conditions = Conditions(args.frame_size, args.loss, args.seed, tuple(args.outage), thresholds)

    with ExitStack() as stack:
        site = Site(args.site or Path(stack.enter_context(tempfile.TemporaryDirectory()))).ensure()
        stack.enter_context(locked(site))
        store = stack.enter_context(Store.for_writing(site.store_file))
        if taken := sorted({series.node for series in store.series.all()} & set(plan.nodes)):
            raise UserError(f'{site.folder} has history for "{taken[0]}" already. Name a new folder.')
        live_csv = args.live_csv and stack.enter_context(args.live_csv.open("w", encoding="utf-8"))
        with progress("Replaying") as report:
            outcome = replay(store, plan, conditions, live_csv, report)
        store.commit()
        facts = _facts(plan, conditions.thresholds, outcome) | _battery_facts(plan.builds, outcome)
        plan.lives.clear()  # the analyses need their memory
        if args.site:
            pipeline = Pipeline(store)
            # Only the dashboard reads roll-ups, and the gateway that serves it catches up on them.
            pipeline.analyses = [each for each in pipeline.analyses if each.name != "rollups"]
            pipeline.analyse(config := read_declared(site).config)
            keep_declared_terms(store, config, wall_clock_ms())
            store.commit()
    print(json.dumps(facts) if args.json else _summary(facts))


def _builds(args: argparse.Namespace, plan: Plan) -> dict[str, Build]:
    builds = {}
    for name, node in plan.nodes.items() if args.board else ():
        equipment = equip(node.channels, args.sensor)
        if args.sensor:
            require_sources(
                equipment, node.channels, "Add a --sensor that does, or choose channels with --keep."
            )
        for sensor, each in equipment.sensors.items():
            if node.period_s < each.least_period_s:
                raise UserError(f"the {sensor} needs a --period of at least {each.least_period_s}")
        builds[name] = build_node(args.board, args.radio or "espnow", equipment, node)
    return builds


def _battery_facts(builds: dict[str, Build], outcome: Outcome) -> dict[str, object]:
    """The currents are the mean over all nodes."""
    if not builds:
        return {}
    did = outcome.activity
    return {
        "wakes": round(did.boots + did.light_wakes),
        "node_days": did.seconds / 86_400,
        "currents_ua": {part: charge_uc / did.seconds for part, charge_uc in outcome.charges_uc.items()},
        "sampling": sorted({who_samples(None if it.plan else str(it.sampler)) for it in builds.values()}),
    }


def _facts(plan: Plan, thresholds: Thresholds, outcome: Outcome) -> dict[str, object]:
    at_work = {
        each
        for node in plan.nodes.values()
        for it in node.channels
        for each in thresholds.naming(node.name, it.name)
    }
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
        "alerts": [_alert(each) for each in sorted(outcome.alerts, key=lambda each: each[:-1])],
        "idle_thresholds": [*{each.table_name: None for each in thresholds if each not in at_work}],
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
    if facts.get("currents_ua"):
        wakes, frames = (facts[key] / facts["node_days"] for key in ("wakes", "frames"))
        lines += [
            *facts["sampling"],
            f"In a day, a node woke {wakes:,.0f} times and sent {frames:,.0f} frames.",
        ]
        lines.append(describe(facts["currents_ua"]))
    if facts["left_out"]:
        lines.append(
            f"{facts['left_out']:,} values were left out: another was nearer to the same sampling time."
        )
    if facts["out_of_range"]:
        lines.append(f"{facts['out_of_range']:,} values were too large for a node, and are gaps.")
    lines += (f'Threshold "{name}" matches no channel in the file.' for name in facts["idle_thresholds"])
    if alerts := facts["alerts"]:
        listed = [[each[key] for key in _ALERT_COLUMNS] for each in alerts[:_MOST_LISTED]]
        lines += ["", f"A gateway would have raised these alerts, {len(alerts):,} in all:", ""]
        lines.append(tabulate(listed, _ALERT_COLUMNS, disable_numparse=True))
        if len(alerts) > _MOST_LISTED:
            lines.append("--json lists them all.")
    else:
        lines.append("A gateway would have raised no alert.")
    return "\n".join(lines)


def _span(text: str) -> tuple[int, int]:
    try:
        start_ms, end_ms = map(parse_iso, text.split("/"))
    except (ValueError, UserError):
        example = "2027-03-01T09:00Z/2027-03-01T09:40Z"
        raise argparse.ArgumentTypeError(f"write it like {example}, not {text}") from None
    if end_ms <= start_ms:
        raise argparse.ArgumentTypeError(f"it must end after it begins, and {text} does not")
    return start_ms, end_ms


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


def _alert(raised: Raised) -> dict[str, str | None]:
    ended = None if raised.ended_ms is None else iso(raised.ended_ms)
    times = {"time": iso(raised.time_ms), "began": iso(raised.began_ms), "ended": ended}
    return {**times, **raised.subject._asdict(), "message": raised.message}
