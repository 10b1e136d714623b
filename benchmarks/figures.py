"""Prints each figure beside its target, and fails at the end if one fell short."""

import subprocess
import sys
from pathlib import Path

SHARED = Path("../shared")


class Figures:
    def __init__(self, needs_shared: bool = True) -> None:
        self._short: list[str] = []
        if needs_shared and not SHARED.is_dir():
            sys.exit(f"This benchmark reads its data from {SHARED}, which is absent.")

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def report(self, name: str, value: float | str) -> None:
        """A figure that has no target."""
        print(f"      {name} {_shown(value)}", flush=True)

    def check(self, name: str, value: float, low: float | None = None, high: float | None = None) -> None:
        held = (low is None or value >= low) and (high is None or value <= high)
        limits = [
            f"{sign} {_shown(limit)}" for sign, limit in ((">=", low), ("<=", high)) if limit is not None
        ]
        print(f"{'ok   ' if held else 'SHORT'} {name} {_shown(value)} ({' and '.join(limits)})", flush=True)
        if not held:
            self._short.append(name)

    def score(self, *arguments: str) -> None:
        """Runs one of the acceptance checks, which prints its own figures."""
        if subprocess.run([sys.executable, SHARED / "acceptance/score", *arguments], check=False).returncode:
            self._short.append(f"score {arguments[0]}")

    def finish(self) -> None:
        print(f"\nShort of target: {'; '.join(self._short)}" if self._short else "\nEvery target holds.")
        sys.exit(bool(self._short))


def _shown(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
