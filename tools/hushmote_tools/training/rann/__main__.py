"""python -m hushmote_tools.training.rann ../shared/data

It learns from rules and not from a site's history, so `hushmote train` has nothing to give it.
"""

import argparse
from pathlib import Path

from hushmote_tools.training.model_promotion import rebuild

parser = argparse.ArgumentParser(description="Makes the shipped R-ANN again.")
parser.add_argument("data", type=Path, help="the folder that holds social_santander")
print(rebuild("rann", parser.parse_args().data, lambda fraction: None))
