"""The social IoT data set of Marche et al. (2020) as profiles. Its public devices are real.

It gives no scale, protocols, channels or trust. What is assumed for those is all in this file.
"""

import io
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.positions import Position
from hushmote.building.relationships.profiles import Profile
from hushmote.config.profiles import ProfilesConfig

SIDE_M = 4000
DAY_S = 86_400
_TRUST_M = 50  # an owner trusts those who live so near

_PHONE = ("wifi", "bluetooth", "wifi_direct", "cellular")
_TYPES = {
    1: ("smartphone", _PHONE),
    2: ("car", ("wifi", "bluetooth", "cellular")),
    3: ("tablet", _PHONE[:3]),
    4: ("fitness band", ("bluetooth",)),
    5: ("watch", ("wifi", "bluetooth")),
    6: ("pc", ("wifi", "bluetooth")),
    7: ("printer", ("wifi", "wifi_direct")),
    8: ("home sensor", ("wifi", "zigbee")),
    9: ("point of interest", ("wifi", "bluetooth")),
    10: ("environment", ("wifi", "zigbee")),
    11: ("transport", ("wifi", "cellular")),
    12: ("sign", ("wifi",)),
    13: ("refuse truck", ("cellular",)),
    14: ("street light", ("zigbee",)),
    15: ("parking", ("zigbee",)),
    16: ("alarm", ("wifi", "zigbee")),
}
# By the data set's own number for a service.
_QUANTITIES = {
    4: ("motion",),
    5: ("temperature", "co2"),
    6: ("temperature", "humidity", "pressure"),
    8: ("vehicles",),
    9: ("light",),
    10: ("acceleration",),
    11: ("people",),
    13: ("parked",),
    15: ("motion", "temperature", "humidity"),
}
_ENVIRONMENT, _EVENTS = 5, 3
_GASES = ("no2", "o3", "co", "nox", "aqi")  # only public devices' "environment" has these


def is_held_out(owner: str) -> bool:
    """Three private owners in ten, as the paper holds out 30%."""
    return owner.isdigit() and int(owner) % 10 >= 7


class City:
    def __init__(self, folder: Path) -> None:
        described = _table(folder, "objects_description", "objects_description").astype(int).tolist()
        offered = {int(row[0]): row[1:10] for row in _table(folder, "objects_profile", "objects_profile")}
        static = [
            _table(folder, f"{kind}_devices", f"{kind}_static_devices") for kind in ("private", "public")
        ]
        places = {int(at): Position(x * SIDE_M, y * SIDE_M) for at, x, y in np.vstack(static).tolist()}
        self.profiles = [
            _profile(device, owner, kind, brand, offered[kind], places.get(device))
            for device, owner, kind, brand, _ in described
        ]
        self.declared = ProfilesConfig(trusts=_neighbours(self.profiles))

        carried: dict[tuple[bool, int], list[int]] = {}
        for at, (device, owner, *_) in enumerate(described):
            if device not in places:
                carried.setdefault((not owner, owner or device), []).append(at)
        rests = []
        for public, kind in enumerate(("private", "public")):
            table = _table(folder, f"{kind}_devices", f"{kind}_mobile_devices")
            table[:, 0] -= table[:, 0].min() // DAY_S * DAY_S  # the two files count from different days
            devices = [carried.get((bool(public), int(each)), []) for each in table[:, 2].tolist()]
            rows = np.repeat(table, [len(each) for each in devices], axis=0)
            rests.append(
                np.column_stack([rows[:, 0], [at for it in devices for at in it], rows[:, 3:] * SIDE_M])
            )
        # Second, device, x and y. A device is taken to stay at one rest until it reaches the next.
        self.moves = (joined := np.vstack(rests))[np.argsort(joined[:, 0], kind="stable")]

    def positions(self, time_s: float) -> dict[int, Position]:
        """Of the mobile devices. One that has not rested yet is where it first will."""
        past, future = np.split(self.moves, [np.searchsorted(self.moves[:, 0], time_s, "right")])
        rows = np.vstack([past[::-1], future])
        latest = rows[np.unique(rows[:, 1], return_index=True)[1]]
        return {int(device): Position(x, y) for _, device, x, y in latest.tolist()}

    def at(self, time_s: float) -> list[Profile]:
        moved = self.positions(time_s)
        return [replace(it, position=moved.get(at, it.position)) for at, it in enumerate(self.profiles)]


def _profile(
    device: int, owner: int, kind: int, brand: int, offered: NDArray[np.float64], position: Position | None
) -> Profile:
    services, (word, protocols) = set(offered.tolist()), _TYPES[kind]
    quantities = [each for service in sorted(_QUANTITIES.keys() & services) for each in _QUANTITIES[service]]
    quantities += _GASES if _ENVIRONMENT in services and not owner else ()
    return Profile(
        f"d{device:05}",
        word,
        f"brand {brand}",
        str(owner or "city"),
        not owner,
        protocols,
        position,
        channels={each: each for each in quantities} | ({} if position else {"x": "", "y": ""}),
        landmark=f"{word} {device}" if _EVENTS in services else "",
        poi=f"event {device}" if _EVENTS in services else "",
    )


def _neighbours(profiles: list[Profile]) -> dict[str, tuple[str, ...]]:
    homes = {it.owner: complex(*it.position[:2]) for it in profiles if it.position and not it.public}
    owners, points = np.array(list(homes)), np.array(list(homes.values()))
    near = {owner: owners[np.abs(points - home) <= _TRUST_M].tolist() for owner, home in homes.items()}
    return {owner: tuple(each for each in others if each != owner) for owner, others in near.items()}


def _table(folder: Path, archive: str, name: str) -> NDArray[np.float64]:
    with ZipFile(folder / f"{archive}.zip") as files:
        text = io.StringIO(files.read(f"{name}.csv").decode())
    read = np.genfromtxt if name == "objects_profile" else np.loadtxt  # it alone has empty cells
    return np.asarray(read(text.readlines()[1:], delimiter=","))
