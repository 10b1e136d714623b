"""Simulated homes, offices and campuses. The city has no rooms, and no site as small as most are."""

from random import Random

from hushmote.building.places import Place
from hushmote.building.plan import Form, Plan, Zone
from hushmote.building.relationships.positions import Position
from hushmote.building.relationships.profiles import Profile

_QUANTITIES = ("temperature", "humidity", "co2", "light", "motion", "pressure")
_PROTOCOLS = (("wifi",), ("wifi",), ("zigbee",), ("bluetooth",), ("wifi", "bluetooth"), ("wired",), ("lora",))


def small_site(random: Random) -> tuple[list[Profile], Plan]:
    """Half of them place their devices by room, and half by position."""
    plan, columns, rows = Plan(), random.randint(1, 6), random.randint(1, 3)
    rooms = [plan.add(Zone(f"room {at}", Form.ROOM, (f"room {at}",))) for at in range(columns * rows)]
    for at, room in enumerate(rooms[1:], 1):
        plan.join(room.iri, rooms[at - 1 if at % columns else at - columns].iri)
    by_room, side_m = random.random() < 0.5, 8 * 100 ** random.random()
    owners, public = random.choice((1, 1, 2, 4, 30)), random.choice((0, 0.1, 0.3, 0.7))
    products = [
        (
            sorted(random.sample(_QUANTITIES, random.randint(1, 2))),
            random.randrange(3),
            random.choice(_PROTOCOLS),
        )
        for _ in range(random.randint(2, 8))
    ]

    def device(number: int) -> Profile:
        quantities, brand, protocols = random.choice(products)
        carried = not by_room and random.random() < 0.2
        return Profile(
            f"device {number}",
            "+".join(quantities),
            f"brand {brand}",
            f"owner {random.randrange(owners)}",
            random.random() < public,
            protocols,
            None if by_room else Position(random.uniform(0, side_m), random.uniform(0, side_m)),
            Place(random.choice(rooms) if by_room else None),
            {each: each for each in quantities} | ({"x": "", "y": ""} if carried else {}),
        )

    return [device(number) for number in range(random.randint(4, 40))], plan
