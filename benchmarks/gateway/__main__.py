"""Runs every part, or those that are named: `make bench-gateway ONLY="flood day"`."""

import sys
from importlib import import_module

from benchmarks.figures import Figures

PARTS = {"flood": ".", "idle": ".", "day": ".", "weight": ".", "growth": ".", "importing": ".."}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"There is no part {unknown.pop()}. The parts are {', '.join(PARTS)}.")
figures = Figures()
for name in sys.argv[1:] or PARTS:
    import_module(PARTS[name] + name, __package__).measure(figures)
figures.finish()
