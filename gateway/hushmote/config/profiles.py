"""The [profiles] table of site.toml. docs/reference/site-toml.md has the settings."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from hushmote.config.applications import APPLICATIONS, MEASURES
from hushmote.config.table import Table, suggestion

PROTOCOLS = ("wifi", "bluetooth", "wifi_direct", "zigbee", "cellular", "lora", "wired")
_FARTHEST_M = 1e6


@dataclass(frozen=True)
class DeclaredProfile:
    """Where it is empty, what the site knows stands."""

    type: str = ""
    brand: str = ""
    owner: str | None = None
    public: bool = False
    protocols: tuple[str, ...] = ()
    position_m: tuple[float, ...] = ()
    degrees: tuple[float, float] | None = None  # latitude and longitude
    channels: Mapping[str, str] = field(default_factory=dict)  # each one's quantity; empty for none
    applications: tuple[str, ...] = ()
    landmark: str = ""
    poi: str = ""


@dataclass(frozen=True)
class ProfilesConfig:
    owner: str = "site"
    room_m: float = 5
    trusts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by the owner who trusts
    devices: Mapping[str, DeclaredProfile] = field(default_factory=dict)


def read(root: Table) -> ProfilesConfig:
    table = root.table("profiles")
    table.allow("owner", "room_m", "trusts", "devices")
    owner = table.text("owner", ProfilesConfig.owner)
    devices = {name: _profile(name, each) for name, each in table.tables("devices")}
    owners = dict.fromkeys(filter(None, (owner, *(each.owner for each in devices.values()))))
    trusts = table.table("trusts")
    trusted = {name: trusts.texts(name) for name in trusts.names()}
    for name, others in trusted.items():
        for each in (name, *others):
            if each not in owners:
                trusts.fail(name, f'"{each}" owns no device. {suggestion(each, owners)}')
    return ProfilesConfig(owner, table.number("room_m", 0.1, 5.0), trusted, devices)


def choices(table: Table, key: str, known: Collection[str]) -> tuple[str, ...]:
    """A list of known words, in any case."""
    words = tuple(
        "_".join(text.lower().replace("wi-fi", "wifi").replace("-", " ").split()) for text in table.texts(key)
    )
    for word in words:
        if word not in known:
            table.fail(key, f'"{word}" is not known. {suggestion(word, known)}')
    return words


def _profile(name: str, table: Table) -> DeclaredProfile:
    table.check_name(name)
    where = ("position", "latitude", "longitude", "landmark", "poi")
    table.allow("type", "brand", "owner", "public", "protocols", "channels", "applications", *where)
    channels = table.table("channels")
    return DeclaredProfile(
        table.text("type", ""),
        table.text("brand", ""),
        table.text("owner") if "owner" in table else None,
        table.flag("public", False),
        choices(table, "protocols", PROTOCOLS),
        _position(table),
        _degrees(table),
        {each: "" if channels.is_off(each) else channels.choice(each, MEASURES) for each in channels.names()},
        choices(table, "applications", APPLICATIONS),
        table.text("landmark", ""),
        table.text("poi", ""),
    )


def _position(table: Table) -> tuple[float, ...]:
    if "position" not in table:
        return ()
    value = table.layers[0][1]["position"]
    sound = type(value) is list and len(value) in (2, 3)
    if not sound or not all(type(each) in (int, float) and abs(each) < _FARTHEST_M for each in value):
        table.fail("position", "must be [x, y] or [x, y, height] in metres, like [12.5, 3]")
    return tuple(map(float, value))


def _degrees(table: Table) -> tuple[float, float] | None:
    if "latitude" not in table and "longitude" not in table:
        return None
    if "position" in table:
        table.fail("position", "give either this, or `latitude` and `longitude`")
    for key, most in (("latitude", 90), ("longitude", 180)):
        if math.fabs(table.number(key)) > most:
            table.fail(key, f"must be from -{most} to {most} degrees")
    return table.number("latitude"), table.number("longitude")
