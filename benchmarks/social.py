"""make bench-social: relationships, the R-ANN, applications' status, stand-ins and link prediction.

Name parts to run only those: python -m benchmarks.social links
"""

import sys
from importlib import import_module

from benchmarks.figures import Figures

PARTS = ("relationships", "routing", "status", "links")


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(PARTS)}.")
    figures = Figures()
    for name in sys.argv[1:] or PARTS:
        import_module(f"benchmarks.{name}").measure(figures)
    figures.finish()


if __name__ == "__main__":
    main()
