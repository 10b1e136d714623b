"""Loads the plan from site.toml and the site's `building` folder, which has Turtle and TOML files."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from hushmote.building.naming import iri, level_in
from hushmote.building.plan import Form, Plan, Zone
from hushmote.config import building
from hushmote.config.building import BuildingConfig, RoomConfig
from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table, read_toml, suggestion

FOLDER = "building"

Stamps = tuple[tuple[Path, int, int, int], ...]

_SPACES = Form.ROOM, Form.LIFT


def imported_files(site_folder: Path | None) -> list[Path]:
    found = sorted((site_folder / FOLDER).glob("[!.]*")) if site_folder else []
    return [path for path in found if path.suffix in (".ttl", ".toml")]


def stamps(paths: list[Path]) -> Stamps:
    """Changes whenever the files do."""
    return tuple((path, (stat := path.stat()).st_ino, stat.st_mtime_ns, stat.st_size) for path in paths)


def load_plan(config: SiteConfig, files: list[Path] | None = None) -> Plan:
    """From Turtle, then lists, then site.toml. The plan is shared, so only read it."""
    return _plan(stamps(imported_files(config.folder) if files is None else files), config.building)


@lru_cache(maxsize=1)
def _plan(files: Stamps, declared: building.BuildingConfig) -> Plan:
    plan = _from_turtle(tuple(stamp for stamp in files if stamp[0].suffix == ".ttl")).copy()
    for path, *_ in files:
        if path.suffix == ".toml":
            declare(plan, building.read(read_toml(path)))
    declare(plan, declared)
    return plan


@lru_cache(maxsize=1)
def _from_turtle(files: Stamps) -> Plan:
    if not files:
        return Plan()
    from hushmote.building.plan_reader import read_plan  # it needs pyoxigraph, which most sites do without

    return read_plan([path for path, *_ in files])


def declare(plan: Plan, config: BuildingConfig) -> None:
    """Lays a [building] table over a plan. A name that the plan has already means that room or storey."""
    for each in config.storeys:
        storey = _storey(plan, each.name, each.building or config.name)
        if each.level is not None:
            plan.add(replace(storey, level=each.level))
    rooms = [(_room(plan, each, config.name), each) for each in config.rooms]
    for room, declared in rooms:
        plan.listed |= dict.fromkeys(declared.nodes, room.iri)
        for name in declared.next_to:
            plan.join(room.iri, _known(plan, name, declared.table, "next_to").iri)
    for move in config.moves:
        zone = _known(plan, move.room, move.table, "room").iri if move.room else ""
        plan.moves.setdefault(move.node, {})[move.from_ms] = zone
    plan.types.update(config.types)


def _building(plan: Plan, name: str) -> Zone:
    found = plan.named(name, Form.BUILDING) if name else plan.of_form(Form.BUILDING)
    if len(found) == 1:
        return found[0]
    name = name or "building"
    return plan.add(Zone(iri("building", name), Form.BUILDING, (name,)))


def _storey(plan: Plan, name: str, building: str) -> Zone:
    """A bare number also finds an imported storey of that level."""
    within, level = _building(plan, building).iri, level_in(name)
    found = plan.named(name, Form.STOREY)
    if not found and name == str(level):
        found = [storey for storey in plan.of_form(Form.STOREY) if storey.level == level]
    if here := [storey for storey in found if storey.within == within]:
        return here[0]
    own = iri("storey", name)
    return plan.add(
        Zone(iri("storey", name, within) if own in plan.zones else own, Form.STOREY, (name,), within, level)
    )


def _room(plan: Plan, declared: RoomConfig, building: str) -> Zone:
    storeys = []
    for name in declared.storeys:
        found = plan.named(name, Form.STOREY)
        storeys.append(found[0].iri if len(found) == 1 else _storey(plan, name, building).iri)
    if plan.named(declared.name, *_SPACES):
        room = _known(plan, declared.name, declared.table, None)
    else:
        room = Zone(iri("room", declared.name), Form.ROOM, (declared.name,))
    if declared.is_lift:
        around = plan.around(storeys[0] if storeys else room.within, Form.BUILDING)
        serves = tuple(storeys) or room.serves
        room = replace(room, form=Form.LIFT, within=around.iri if around else "", serves=serves)
    elif storeys:
        if (before := plan.around(room.within, Form.STOREY)) and before.iri != storeys[0]:
            problem = f'a room of this name is on storey "{before.name}" already. Correct or rename one'
            declared.table.fail("storey", problem)
        room = replace(room, within=storeys[0])
    return plan.add(room if room.within else replace(room, within=_building(plan, building).iri))


def _known(plan: Plan, name: str, table: Table, key: str | None) -> Zone:
    found = plan.named(name, *_SPACES)
    if len(found) > 1:
        table.fail(
            key, f'{len(found)} rooms are called "{name}". Give the IRI of one, such as {found[0].iri}'
        )
    if not found:
        known = [room.name for room in plan.of_form(*_SPACES)]
        table.fail(key, f'there is no room "{name}". {suggestion(name, known)}')
    return found[0]
