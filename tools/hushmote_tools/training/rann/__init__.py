"""Trains the R-ANN on pairs that the default rules have labelled, from a city and from simulated sites."""

from pathlib import Path

from hushmote_models.model import Model
from hushmote_models.rann.network import LAYOUT
from hushmote_tools.training.model_promotion import Report
from hushmote_tools.training.rann.examples import training_examples
from hushmote_tools.training.rann.fitting import fit_network
from hushmote_tools.training.rann.santander import City

__all__ = ["LAYOUT", "rebuild"]


def rebuild(data: Path, report: Report) -> Model:
    return fit_network(training_examples(City(data / "social_santander")), report)
