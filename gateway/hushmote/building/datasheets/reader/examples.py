"""The model-labelled headings and names of devices in examples.toml."""

import tomllib
from importlib.resources import files

_FILE = tomllib.loads((files(__package__) / "examples.toml").read_text("utf-8"))
HEADINGS, DEVICES = (
    [(label, phrase.strip()) for label, phrases in _FILE[table].items() for phrase in phrases.split(",")]
    for table in ("headings", "kinds")
)
