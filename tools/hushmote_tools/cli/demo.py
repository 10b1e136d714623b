"""hushmote demo"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.times import wall_clock_ms
from hushmote_tools.cli.recording_options import add_recording_options, recording_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trace", type=Path, metavar="FILE", help="a recording, in place of the simulated building"
    )
    parser.add_argument("--seconds", type=int, default=62, help="how long to run (default: %(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the dashboard's address")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    from hushmote.ingest.files.reader import read_recording
    from hushmote_tools.cli.nodes import report
    from hushmote_tools.cli.progress import progress
    from hushmote_tools.demo.building import recorded_building
    from hushmote_tools.demo.office import PAST_DAYS, simulated_building
    from hushmote_tools.demo.show import HEARTBEAT_S, show
    from hushmote_tools.simulator.plan import ReplayOptions, make_plan
    from hushmote_tools.simulator.trace import gather

    if not 1 <= args.seconds <= 86_400:
        raise UserError("--seconds must be from 1 to 86400")
    samples = args.seconds + 5
    if args.trace:
        with progress(f"Reading {args.trace.name}") as reading:
            recording = gather(read_recording(args.trace, recording_options(args), reading))
        building = recorded_building(make_plan(recording, ReplayOptions()), samples, wall_clock_ms())
        print(f"{len(building.rooms)} simulated nodes play {args.trace.name}, one sample a second.")
        print("Its start is redated as their past.")
    else:
        building = simulated_building(samples, wall_clock_ms())
        print(f"This building is simulated, and so are its last {PAST_DAYS} days.")
        print(f"Its {len(building.rooms)} nodes now take one sample a second.")
    micropython = shutil.which("micropython")
    print(
        f"They run the real firmware on {'MicroPython' if micropython else 'CPython'}, for {args.seconds} s."
    )
    print("Most values below are the gateway's predictions. A node speaks only to correct one,")
    print(f"or after {HEARTBEAT_S} s of silence (an hour in a real site).", flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped too
    with tempfile.TemporaryDirectory() as folder:
        with suppress(KeyboardInterrupt):
            show(
                Site(Path(folder)),
                building,
                args.seconds,
                micropython,
                _has_a_screen() and not args.no_browser,
            )
        print(f"\n{report(Site(Path(folder)))}")
        print("\nThe figures include the past. For longer on the dashboard, give --seconds 3600.")


def _has_a_screen() -> bool:
    """Without one, Python would start a text browser in this very terminal."""
    windows = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(windows) and sys.stdout.isatty()
