"""Trains the forecaster."""

from hushmote_models.forecast import LAYOUT
from hushmote_tools.training.forecast.fitting import fit, rebuild

__all__ = ["LAYOUT", "fit", "rebuild"]
