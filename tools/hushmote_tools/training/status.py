"""Learns an application's status from a labelled recording. It needs no extra."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hushmote.building.requests.status import Column, Input, Learnt
from hushmote.errors import UserError
from hushmote.names import name_problem
from hushmote_models.status.classifier import STRETCHES, select

MAX_WORDS = 12
MAX_CHANNELS = 64
_UNLABELLED = ("", "nan", "na", "n/a", "#n/a", "null", "-", "--", "?")
_LARGEST = 1e15  # anything more is no reading, and its square might overflow


def learn_status(
    columns: Sequence[Column],
    time_ms: NDArray[np.int64],
    label: str,
    cells: Sequence[str],
    report: Callable[[float], None],
) -> tuple[Learnt, str]:
    """Gives what was learnt, and how well, in words."""
    if len(columns) > MAX_CHANNELS:
        raise UserError(f"there are over {MAX_CHANNELS} channels. Choose some with --keep.")
    words, labels = _numbered(label, cells)
    columns = sorted((column.in_usual_unit() for column in columns), key=lambda column: column.channel)
    table = np.column_stack([column.values for column in columns])
    table[np.abs(table) > _LARGEST] = np.nan
    rows = np.argsort(time_ms, kind="stable")
    rows = rows[(labels[rows] >= 0) & ~np.isnan(table[rows]).all(axis=1)]
    counts = np.bincount(labels[rows], minlength=len(words))
    if counts.min() < STRETCHES:
        rare = f'"{words[counts.argmin()]}" labels only {counts.min()} of the rows with readings'
        raise UserError(
            f"{rare}. Correct it if it is a slip, or record at least {STRETCHES} rows of each status."
        )

    chosen = select(table[rows], labels[rows], report)
    if not chosen.classifiers:
        guess = f"always saying {words[counts.argmax()]}, which is {chosen.baseline:.1%} right"
        raise UserError(f"no channel tells {label} better than {guess}. Record more, or other channels.")
    used = sorted({column for each in chosen.classifiers for column in each.columns})
    alike = Counter(column.quantity for column in columns)
    inputs = [Input(it.channel, it.quantity if alike[it.quantity] == 1 else "", it.unit) for it in columns]
    classifiers = tuple(
        replace(each, terms=tuple(replace(term, column=used.index(term.column)) for term in each.terms))
        for each in chosen.classifiers
    )
    learnt = Learnt(label, words, tuple(inputs[column] for column in used), classifiers)
    return learnt, (
        f"Learnt {', '.join(words)} from {learnt.channels(classifiers[0])} in {len(rows):,} rows."
        f" On stretches that were left out it was {classifiers[0].accuracy:.1%} right;"
        f" always saying {words[counts.argmax()]} would be {chosen.baseline:.1%}."
    )


def _numbered(label: str, cells: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """Spellings that differ in case or spaces are one word, as it is most often written. None is -1."""
    spellings: dict[str, str] = {}
    keys = {}
    for cell, _ in Counter(cells).most_common():
        keys[cell] = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".0")
        if keys[cell] not in _UNLABELLED:
            spellings.setdefault(keys[cell], " ".join(cell.split()))
    if not 2 <= len(spellings) <= MAX_WORDS:
        found = f"the column {label} has {len(spellings):,} different label{'s' * (len(spellings) != 1)}"
        raise UserError(f"{found}. A status needs from 2 to {MAX_WORDS}.")
    if odd := next((word for word in spellings.values() if name_problem(word)), None):
        raise UserError(f"the label {odd[:60]!r} is too long, or has control characters. Correct it.")
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    labels = np.array([numbers.get(keys[cell], -1) for cell in cells], np.intp)
    return tuple(spellings[key] for key in numbers), labels
