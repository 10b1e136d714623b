"""Reads a spreadsheet's list of nodes, and declares in site.toml those that it does not have yet."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from hushmote.building.files import load_plan
from hushmote.building.naming import folded
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.files.lists import SPREADSHEET_ERROR, ListFormat, checked_name, read_list
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, blamed_on, shown
from hushmote.names import composed
from hushmote.site.config_editor import Changes, Place, drafted
from hushmote.site.folder import Site
from hushmote_tools.flashing.bundle import build_bundle

_FORMAT = ListFormat(
    "nodes",
    {
        "name": ("name", "node", "nodename", "device", "devicename", "names", "nodes"),
        "room": ("room", "roomname", "rooms", "space", "roomnumber", "location"),
        "template": ("template", "templatename", "templates"),
    },
    "room and template",
)


@dataclass(frozen=True)
class ListedNode:
    name: str
    room: str  # empty for none
    template: str  # empty if site.toml has the node already


def read_nodes(path: Path, options: ReadOptions, config: SiteConfig) -> list[ListedNode]:
    """Names of nodes, rooms and templates are spelled as the site has them, whatever their case here."""
    assert config.table, "it comes from site.toml"
    templates = config.table.table("templates").names()
    homes = {node: room.name for room in config.building.rooms for node in room.nodes}
    known = _by_folded_name(config.nodes)
    rooms = _by_folded_name([room.name for room in config.building.rooms])
    nodes: dict[str, ListedNode] = {}
    with blamed_on(path):
        for line, row in read_list(path, options, _FORMAT):
            for cell in row.values():
                if SPREADSHEET_ERROR.fullmatch(checked_name(cell, line)):
                    raise FileProblem("is a spreadsheet's error. Mend the cell.", line, cell)
            if not (name := row["name"]):
                raise FileProblem("this row has no name.", line)
            name = name if name in config.nodes else known.setdefault(folded(name), name)
            if name in nodes:
                raise FileProblem("is listed twice. Give each node its own name.", line, name)
            room = rooms.setdefault(folded(row["room"]), row["room"])
            if room and homes.get(name, room) != room:
                raise FileProblem(
                    f"is in {shown(homes[name])} in site.toml. Correct one of them.", line, name
                )
            nodes[name] = ListedNode(name, room, _template(name, row["template"], templates, config, line))
        if not nodes:
            raise FileProblem("the list has no nodes.")
    return list(nodes.values())


def declare_nodes(site: Site, nodes: list[ListedNode], frozen: bool, dry_run: bool) -> None:
    """site.toml changes only if every node can then be flashed."""

    def check(config: SiteConfig) -> None:
        load_plan(config)
        for node in nodes:
            build_bundle(site, config, node.name, frozen)

    with drafted(site.config_file, _changes(load_config(site.config_file), nodes)) as draft:
        try:
            draft.config(check)
        except UserError as problem:
            raise UserError(f"nothing was changed, because with the list's nodes added: {problem}") from None
        if draft.after != draft.before and not dry_run:
            draft.install()
            draft.sync()


def _by_folded_name(names: Collection[str]) -> dict[str, str]:
    return {folded(name): name for name in names}


def _template(name: str, cell: str, templates: list[str], config: SiteConfig, line: int) -> str:
    template = cell if cell in templates else _by_folded_name(templates).get(folded(cell), "")
    if cell and not template:
        raise FileProblem(f"is no template in site.toml. {suggestion(cell, templates)}", line, cell)
    if node := config.nodes.get(name):
        if template and node.table and node.table.text("template", "") != template:
            raise FileProblem(
                "is in site.toml already, without this template. Correct one of them.", line, name
            )
        return ""
    if not template and len(templates) != 1:
        raise FileProblem(f"needs a template. {suggestion('', templates)}", line, name)
    return template or templates[0]


def _changes(config: SiteConfig, nodes: list[ListedNode]) -> Changes:
    changes: dict[Place, object] = {
        ("nodes", node.name): {"template": node.template} for node in nodes if node.template
    }
    listed = {composed(room.name): list(room.nodes) for room in config.building.rooms}
    for node in nodes:
        if node.room and node.name not in listed.get(node.room, ()):
            place = "building", "rooms", node.room
            if node.room in listed:
                listed[node.room].append(node.name)
                changes[*place, "nodes"] = listed[node.room]
            else:
                changes[place] = {"nodes": [each.name for each in nodes if each.room == node.room]}
    return changes
