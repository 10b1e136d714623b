"""The owner's word on a pair of devices. It is all that can make a suggestion count."""

from hushmote.actions.context import Context
from hushmote.building.places import locate
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.decisions import Decisions, Verdict

FORGOTTEN = "forgotten"


def relate(context: Context, one: str, other: str, verdict: str) -> None:
    """`verdict` is a Verdict, or FORGOTTEN to leave the pair to the rules again."""
    if verdict not in (verdicts := (*Verdict, FORGOTTEN)):
        raise UserError(f'"{verdict}" is not a verdict. {suggestion(verdict, verdicts)}')
    if one == other:
        raise UserError("name two different devices")
    config, store = context.reload(), context.pipeline.store
    decisions = store.table(Decisions)
    names = locate(config, store).nodes | config.profiles.devices.keys()
    if verdict == FORGOTTEN:  # also for a device that has gone
        names |= {name for pair in decisions.all() for name in pair}
    for name in (one, other):
        if name not in names:
            raise UserError(f'there is no device "{name}". {suggestion(name, sorted(names))[:300]}')
    decisions.set(one, other, None if verdict == FORGOTTEN else Verdict(verdict))
