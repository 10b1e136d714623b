"""Each device as it is now."""

from dataclasses import dataclass, field

from hushmote.building.places import Place, Places
from hushmote.ingest.nodes.live import LiveValue
from hushmote.ingest.nodes.liveness import Presence
from hushmote.web.catalogue import ARCHIVED
from hushmote.web.dashboard.rendering import View


@dataclass
class Device:
    name: str
    place: Place
    presence: str
    values: dict[str, LiveValue] = field(default_factory=dict)  # by channel


def devices_now(view: View, places: Places) -> dict[str, Device]:
    declared = {*view.config.nodes, *(each.name for each in view.config.devices.values())}
    devices = {
        name: Device(name, places.at(name, view.now_ms), Presence.WAITING if name in declared else ARCHIVED)
        for name in sorted(places.nodes | declared)
    }
    for news in view.published:
        if isinstance(news, LiveValue):
            devices[news.node].values[news.channel] = news
        else:
            devices[news.node].presence = news.presence
    return devices


def last_heard_ms(view: View, name: str) -> int | None:
    ids = {each.id for each in view.config.devices.values() if each.name == name}
    times_ms = [row.heard_ms for row in view.store.boards.all() if row.node == name]
    times_ms += [row.heard_ms for row in view.store.devices.all() if row.id in ids]
    return max(filter(None, times_ms), default=None)
