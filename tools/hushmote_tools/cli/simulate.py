import argparse
import json
import math
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tabulate import tabulate

from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote_tools.cli.progress import progress

_EXAMPLES = Path(str(files("hushmote_tools.simulator.network").joinpath("examples")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    examples = ", ".join(sorted(path.stem for path in _EXAMPLES.glob("*.toml")))
    parser.add_argument("scenario", type=Path, help=f"a TOML file, or one of the examples: {examples}")
    parser.add_argument(
        "--protocol",
        action="append",
        metavar="NAME",
        help="direct, m-leach, or a baseline; repeat it to compare (default: direct and m-leach)",
    )
    parser.add_argument("--seed", type=int, help="in place of the scenario's")
    parser.add_argument("--hours", type=float, help="in place of the scenario's")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="for nodes.csv and report.html (default: simulation-NAME)"
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> None:
    if not all(map(find_spec, ("greenlet", "jinja2", "matplotlib"))):
        raise UserError("the simulator needs an extra: pip install 'hushmote[simulate]'")
    from hushmote_tools.simulator.network.report import html_report
    from hushmote_tools.simulator.network.run import PROTOCOLS, check_protocol, simulate
    from hushmote_tools.simulator.network.scenario import load_scenario
    from hushmote_tools.simulator.network.tables import HEADINGS, summary, write_csv

    if args.hours is not None and not 0.1 <= args.hours < math.inf:
        raise UserError("--hours must be at least 0.1")
    if args.seed is not None and args.seed < 0:
        raise UserError("--seed cannot be negative")
    protocols = list(dict.fromkeys(args.protocol or ["direct", "m-leach"]))
    if unknown := [name for name in protocols if name not in PROTOCOLS]:
        raise UserError(f'there is no protocol "{unknown[0]}". {suggestion(unknown[0], PROTOCOLS)}')
    example = _EXAMPLES / f"{args.scenario}.toml"
    path = example if not args.scenario.is_file() and example.is_file() else args.scenario
    scenario = load_scenario(path, args.seed, args.hours)
    for protocol in protocols:
        check_protocol(scenario, protocol)
    folder: Path = args.out or Path(f"simulation-{scenario.name}")
    folder.mkdir(parents=True, exist_ok=True)

    outcomes = []
    for protocol in protocols:
        with progress(f"Simulating {protocol}") as report:
            outcomes.append(simulate(scenario, protocol, report))
    with (folder / "nodes.csv").open("w", encoding="utf-8") as output:
        write_csv(outcomes, output)
    (folder / "report.html").write_text(html_report(scenario, outcomes), encoding="utf-8")

    rows = [summary(outcome) for outcome in outcomes]
    if args.json:
        print(json.dumps(rows))
        return
    print(tabulate(rows, HEADINGS, missingval="-", intfmt=","))
    if cut_off := sum(not node.connected for node in outcomes[0].nodes):
        print(f"\nNodes with no way to a bridge, which delivery and life leave out: {cut_off}.")
    print(f"\nBattery life is a model. See {folder / 'report.html'} and {folder / 'nodes.csv'}.")
