"""Trains the routing network. It learns how far each answer was from the requester's own reading."""

from hushmote_models.routing import LAYOUT
from hushmote_tools.training.routing.fitting import fit, rebuild

__all__ = ["LAYOUT", "fit", "rebuild"]
