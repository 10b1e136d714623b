"""A PIR module's output, which is read as a contact. Modules differ too much for a charge to be given."""

from .contact import create  # noqa: F401

QUANTITIES = {"motion": ("", "binary", "state")}
PINS = {"pin": "wake"}
OPTIONS = {"pull": {"choices": ("up", "down", "none"), "default": "down"}, "invert": {"default": False}}
