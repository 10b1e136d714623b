"""A model is an int8 .tflite file and its card, which names the file by a digest of both."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from hushmote_models.runner import Runner

CARD = "card.json"


class UnusableModel(Exception):
    pass


@dataclass(frozen=True)
class Card:
    layout: int  # of its inputs and outputs. Code that changes either takes a new number
    data: str  # what it was trained on, with credit
    split: str  # what was held out for the scores
    scores: Mapping[str, float]
    settings: Mapping[str, Any] = field(default_factory=dict)  # what else it takes to use it, as JSON
    until_ms: int | None = None  # the end of the site's own data that it has seen


@dataclass(frozen=True)
class Model:
    tflite: bytes = field(repr=False)
    card: Card
    floats: bytes = field(
        default=b"", repr=False
    )  # its weights before rounding, if training goes on from them

    @cached_property
    def run(self) -> Runner:
        return Runner(self.tflite)

    @property
    def file_name(self) -> str:
        settings = json.dumps(self.card.settings, sort_keys=True).encode()
        return f"{hashlib.sha256(self.tflite + self.floats + settings).hexdigest()[:16]}.tflite"

    def files(self) -> dict[str, bytes]:
        """Written in this order, they leave a whole model in the folder at every moment."""
        card = {"file": self.file_name, "size_bytes": len(self.tflite), **asdict(self.card)}
        text = f"{json.dumps(card, indent=2, ensure_ascii=False)}\n"
        floats = {_floats_name(self.file_name): self.floats} if self.floats else {}
        return {self.file_name: self.tflite, **floats, CARD: text.encode()}


def shipped_folder(name: str) -> Traversable:
    return files(__package__) / name / "shipped"


def read_model(folder: Traversable, layout: int) -> Model:
    """The digest is checked first: LiteRT can crash on a damaged file, or quietly give nonsense."""
    try:
        fields = dict(json.loads((folder / CARD).read_bytes()))
        file_name, _ = fields.pop("file"), fields.pop("size_bytes")
        tflite, floats = (folder / file_name).read_bytes(), folder / _floats_name(file_name)
        model = Model(tflite, Card(**fields), floats.read_bytes() if floats.is_file() else b"")
    except OSError as error:
        raise UnusableModel(f"{error.filename}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UnusableModel(f"{folder / CARD} is damaged") from None
    if model.file_name != file_name:
        raise UnusableModel(f"{folder / file_name} is damaged, or its card was changed")
    if model.card.layout != layout:
        raise UnusableModel(f"the model in {folder} was made by another release")
    return model


def _floats_name(file_name: str) -> str:
    return file_name.replace(".tflite", ".npz")
