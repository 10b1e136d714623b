"""Each device's profile: what the owner declares, laid over what the site already knows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from hushmote.building.datasheets.description import attached_in, described_quantity
from hushmote.building.places import Place, Places
from hushmote.building.relationships.positions import Position, on_globe, on_plan, tracking_channels
from hushmote.config.applications import APPLICATIONS, MEASURES, measure_in
from hushmote.config.devices import kind_of
from hushmote.config.profiles import PROTOCOLS, DeclaredProfile
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.config.wiring import radio_kind
from hushmote.store.store import Store

# By a node's radio, or the kind of an adopted device. ESP-NOW is carried in Wi-Fi frames.
_PROTOCOLS = {
    **dict.fromkeys(("espnow", "wifi", "udp", "tasmota", "esphome"), "wifi"),
    **dict.fromkeys(("xbee", "zigbee", "zigbee2mqtt"), "zigbee"),
    **dict.fromkeys(("ble", "bthome"), "bluetooth"),
    "uart": "wired",
}

_WIRED = ("ethernet", "rs485", "rs232")


@dataclass(frozen=True)
class Profile:
    """An empty field is unknown."""

    name: str
    type: str = ""
    brand: str = ""
    owner: str = ""
    public: bool = False
    protocols: tuple[str, ...] = ()
    position: Position | None = None
    place: Place = field(default_factory=Place)
    channels: Mapping[str, str] = field(default_factory=dict)  # each one's key of MEASURES, or empty
    only_for: tuple[str, ...] = ()  # its applications, if the owner names them
    landmark: str = ""
    poi: str = ""

    @cached_property
    def tracked_by(self) -> tuple[str, ...]:
        """The two channels that give its position, if it moves."""
        return tracking_channels(self.channels)

    @cached_property
    def offers(self) -> frozenset[tuple[str, str]]:
        """Each measured service, with each application that it is of use to."""
        return frozenset(offer for channel in self.channels for offer in self.offers_of(channel))

    @property
    def services(self) -> set[str]:
        located = self.position or self.tracked_by or self.place != Place()
        told = {"location": located, "landmark": self.landmark, "poi": self.poi}
        return {service for service, _ in self.offers} | {service for service in told if told[service]}

    def offers_of(self, channel: str) -> list[tuple[str, str]]:
        if not (measure := MEASURES.get(self.channels.get(channel, ""))):
            return []
        chosen = [each for each in self.only_for if measure.service in APPLICATIONS[each]]
        return [(measure.service, application) for application in chosen or measure.applications]


@dataclass(frozen=True)
class Hint:
    """What another source says of a device. It can never say who owns it, or that it is public."""

    type: str = ""
    brand: str = ""
    protocols: tuple[str, ...] = ()  # of config.profiles.PROTOCOLS
    channels: Mapping[str, str] = field(default_factory=dict)  # keys of MEASURES, where names do not tell


def site_profiles(config: SiteConfig, store: Store, places: Places, now_ms: int) -> list[Profile]:
    """Nodes, adopted devices, imported series, and devices that have only a profile. By name."""
    declared = config.profiles
    channels: dict[str, list[str]] = {
        name: [channel.name for channel in node.channels] for name, node in config.nodes.items()
    }
    for series in store.series.all():
        if series.node not in config.nodes:
            channels.setdefault(series.node, []).append(series.channel)
    sources = _described(config, store), _known(config, store)  # the owner overrules both

    def profile(name: str) -> Profile:
        own, place = declared.devices.get(name, DeclaredProfile()), places.at(name, now_ms)
        hints = [source[name] for source in sources if name in source]
        quantities = _quantities(name, channels.get(name, []), hints, places) | dict(own.channels)
        measured = "+".join(sorted(set(quantities.values()) - {""}))
        types = own.type, places.plan.types.get(name), *(hint.type for hint in hints)
        return Profile(
            name,
            next(filter(None, types), measured),
            own.brand or next((hint.brand for hint in hints if hint.brand), ""),
            declared.owner if own.owner is None else own.owner,
            own.public,
            own.protocols or next((hint.protocols for hint in hints if hint.protocols), ()),
            _position(own, place),
            place,
            quantities,
            own.applications,
            own.landmark,
            own.poi,
        )

    return [profile(name) for name in sorted(places.nodes | declared.devices.keys())]


def _quantities(name: str, channels: list[str], hints: list[Hint], places: Places) -> dict[str, str]:
    found = {channel: measure_in(channel) for channel in channels}
    if found == {"value": ""}:  # a recording with a sensor to a name, such as "Kitchen_Temperature"
        fitting = places.plan.fittings.get(name)
        found["value"] = measure_in(fitting.quantity if fitting else "") or measure_in(name)
    for hint in hints:
        found |= {channel: said for channel, said in hint.channels.items() if found.get(channel) == ""}
    return found


def _position(own: DeclaredProfile, place: Place) -> Position | None:
    if own.position_m:
        return on_plan(*own.position_m, level=place.storey.level if place.storey else None)
    return on_globe(*own.degrees) if own.degrees else None


def _known(config: SiteConfig, store: Store) -> dict[str, Hint]:
    known = {name: Hint("", "hushmote", _protocols(_radio(node))) for name, node in config.nodes.items()}
    models = {row.id: row.model for row in store.devices.all()}
    for device in config.devices.values():
        kind = kind_of(device.id)
        # Only Zigbee devices give their maker, which comes before the model.
        brand = models.get(device.id, "").partition(" ")[0] if kind.startswith("zigbee") else ""
        known[device.name] = Hint("", brand, _protocols(kind))
    return known


def _radio(node: NodeConfig) -> str:
    """Only flashing checks the wiring, so a radio that makes no sense is just unknown here."""
    return (node.table and radio_kind(node.table)) or "wifi"  # every board's default, but for QEMU's


def _protocols(kind: str) -> tuple[str, ...]:
    return (_PROTOCOLS[kind],) if kind in _PROTOCOLS else ()


def _described(config: SiteConfig, store: Store) -> dict[str, Hint]:
    """What attached datasheets say of each device."""
    found: dict[str, Hint] = {}
    attached = attached_in(store)
    channels: dict[str, set[str]] = {
        name: {c.name for c in node.channels} for name, node in config.nodes.items()
    }
    for series in store.series.all() if attached else ():
        channels.setdefault(series.node, set()).add(series.channel)
    for each in attached:
        sheet, own = each.description, channels.get(each.node, set())
        quantities = {name: described_quantity(name, sheet, len(own) == 1) for name in own}
        networks = ["wired" if name in _WIRED else name for name in sheet.texts("network")]
        if each.node in config.nodes:  # it speaks by the radio that it was flashed with, whatever else it has
            networks = []
        before = found.get(each.node, Hint())
        found[each.node] = Hint(
            "+".join(filter(None, (before.type, sheet.text("model")))),
            before.brand or sheet.text("maker"),
            tuple(name for name in PROTOCOLS if name in (*before.protocols, *networks)),
            {**before.channels, **{name: it for name, it in quantities.items() if it in MEASURES}},
        )
    return found
