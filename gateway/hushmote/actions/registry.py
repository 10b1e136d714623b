"""The actions that the control socket offers."""

from hushmote.actions import (
    alerts,
    building,
    corrections,
    describe,
    devices,
    editing,
    history,
    provision,
    queries,
    sharing,
    update,
)
from hushmote.actions.context import Action

_ALL: tuple[Action[..., object], ...] = (
    *(alerts.acknowledge, alerts.reopen, alerts.snooze, alerts.test_alert),
    *(building.import_building, building.relate),
    *(corrections.delete, corrections.rename, corrections.undo_import),
    describe.describe,
    *(devices.adopt, devices.pair),
    *(editing.move, editing.remove_threshold, editing.set_bounds, editing.set_threshold),
    *(history.begin_import, history.end_import, history.mark, history.unmark, history.record),
    *(provision.carry, provision.provision, provision.revoke),
    *(sharing.share, sharing.unshare),
    update.update,
    *queries.QUERIES,
)
ACTIONS = {action.__name__: action for action in _ALL}
