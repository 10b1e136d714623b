"""make bench-faults: several sites live through the campaign, and each is judged."""

import argparse
import pickle
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.faults.campaign import KINDS, run_campaign
from benchmarks.faults.judge import judge
from benchmarks.faults.stage import Programs
from benchmarks.faults.verdict import CHECKS, Verdict
from benchmarks.figures import Figures

_UDP_NODES = 9
_SHOWN = 5  # breaches of each check, for each site


def live_and_be_judged(programs: Programs, seed: int, rounds: int) -> tuple[Counter[str], Verdict]:
    """The folder of a site that broke a promise is kept, with all that the judge was given."""
    folder = Path(tempfile.mkdtemp(prefix=f"hushmote-faults-{seed}-"))
    outcome = run_campaign(folder, programs, seed, _UDP_NODES, rounds)
    verdict = judge(outcome)
    print(f"seed {seed}: {outcome.faults.total()} faults", flush=True)
    for check, breaches in verdict.breaches.items():
        print(f"  {check}, in {folder}:", *breaches[:_SHOWN], sep="\n    ", flush=True)
    if verdict.breaches:
        (folder / "outcome.pickle").write_bytes(pickle.dumps(outcome))
    else:
        shutil.rmtree(folder)
    return outcome.faults, verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the first site")
    parser.add_argument("--sites", type=int, default=3, help="which all run at once")
    parser.add_argument("--rounds", type=int, default=10, help="of about 36 faults, for each site")
    args, figures, began = parser.parse_args(), Figures(needs_shared=False), time.monotonic()
    programs = Programs(
        *(shutil.which(name) or sys.exit(f"{name} is not on PATH") for name in Programs._fields)
    )
    with ProcessPoolExecutor(args.sites) as pool:
        seeds = range(args.seed, args.seed + args.sites)
        running = [pool.submit(live_and_be_judged, programs, seed, args.rounds) for seed in seeds]
        counts, verdicts = zip(*(each.result() for each in running), strict=True)

    figures.heading(f"Faults that took effect, in {(time.monotonic() - began) / 60:.1f} minutes")
    faults = sum(counts, Counter[str]())
    for kind in KINDS:
        figures.check(kind, faults[kind], low=1)
    figures.check("in all", faults.total(), low=1000)
    figures.heading("What was judged")
    for name, count in sorted(sum((verdict.judged for verdict in verdicts), Counter[str]()).items()):
        figures.report(name, count)
    figures.heading("Broken promises")
    figures.check(
        "sites that got stuck before they could be judged", sum(not it.judged for it in verdicts), high=0
    )
    for check in CHECKS:
        figures.check(check, sum(len(verdict.breaches[check]) for verdict in verdicts), high=0)
    figures.finish()


if __name__ == "__main__":
    main()
