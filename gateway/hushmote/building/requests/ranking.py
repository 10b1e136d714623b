"""Puts the devices that may answer in order of their expected error, by the R-ANN's routing network.

The rules have already said who may answer, and no other device's readings are looked at.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.agreement import tolerance
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.building.relationships.rules import ACCEPTED, DIFFERENT, SAME, load_rules
from hushmote.building.requests.routing import Choice
from hushmote.quantities import Quantity
from hushmote.store.building import Verdict
from hushmote_models.model import Model
from hushmote_models.routing.network import Agreement, Inputs, best_first, describe, expected_errors

COMPARED = 32  # devices, in the rules' order, whose past is compared with the requester's
_READ = 8  # of the first in that order, and as many again of those that agreed best

# A rule of the owner's making has no input of its own.
RELATIONSHIPS = np.array([name for name in load_rules(None).names if name != ACCEPTED])


class Question(NamedTuple):
    graph: RelationshipGraph
    requester: int
    quantity: Quantity
    hour_of_day: float  # local
    choices: Sequence[Choice]  # in the rules' order
    past: Agreement  # of each


class Candidates(NamedTuple):
    choices: list[Choice]
    rejected: NDArray[np.bool_]
    inputs: Inputs

    def ranked(self, model: Model) -> list[tuple[Choice, float]]:
        """The best first, each with its expected error."""
        errors = expected_errors(model, self.inputs)
        return [
            (self.choices[at], float(errors[at]))
            for at in best_first(errors, self.inputs, self.rejected).tolist()
        ]


def shortlist(question: Question, read: Callable[[int], float | None]) -> Candidates | None:
    """`read` gives a device's reading now, if it has one in the quantity. None if none has."""
    graph, choices, past = question.graph, question.choices, question.past
    by_agreement = np.argsort(past.error_at_this_time)[: np.count_nonzero(past.hours > 0)].tolist()
    accepted = [at for at, choice in enumerate(choices) if choice.relationship == ACCEPTED]
    # With no past and no place to go by, the best answer is the most typical one, and a few do not show it.
    most = _READ if by_agreement or any(choice.distance_m is not None for choice in choices) else COMPARED
    values: dict[int, float] = {}
    for queue in (range(len(choices)), by_agreement, accepted):
        found = ((at, values[at] if at in values else read(choices[at].device)) for at in queue)
        values |= list(islice(((at, value) for at, value in found if value is not None), most))
    if not (places := sorted(values)):
        return None

    kept, readings = [choices[at] for at in places], np.array([values[at] for at in places])
    devices = np.array([choice.device for choice in kept])
    asking = np.full_like(devices, question.requester)
    facts, rejected = graph.facts(asking, devices), graph.have_verdict(asking, devices, Verdict.REJECTED)
    compared = facts.type, facts.brand, facts.owner, facts.room
    pairs = np.column_stack(
        [
            np.array([_by_rule(choice) for choice in kept])[:, None] == RELATIONSHIPS,
            *(codes == likeness for codes in compared for likeness in (SAME, DIFFERENT)),
            2.0 * rejected - 2.0 * graph.have_verdict(asking, devices, Verdict.ACCEPTED),
        ]
    )
    small = tolerance(question.quantity, readings)
    inputs = describe(pairs, facts.distance_m, readings, past.take(places), question.hour_of_day, small)
    return Candidates(kept, rejected, inputs)


def _by_rule(choice: Choice) -> str:
    """The relationship that leads, leaving the owner's word aside, since that has an input of its own."""
    return next((name for name in choice.held if name != ACCEPTED), "")
