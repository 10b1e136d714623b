"""Reads a spreadsheet's list of nodes, and declares in site.toml those that it does not have yet."""

import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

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
from hushmote.site.folder import Site, write_private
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
    path = site.config_file.resolve()
    before = path.read_bytes()
    text = before.decode("utf-8-sig")
    after = _with_nodes(text.replace("\r\n", "\n"), nodes).replace("\n", "\r\n" if "\r\n" in text else "\n")
    draft = site.config_file.with_name(f".{site.config_file.name}.proposed")
    write_private(draft, after.encode())
    try:
        config = load_config(draft)
        load_plan(config)
        for node in nodes:
            build_bundle(site, config, node.name, frozen)
    except UserError as problem:
        complaint = str(problem).replace(str(draft), str(site.config_file))
        raise UserError(f"nothing was changed, because with the list's nodes added: {complaint}") from None
    finally:
        draft.unlink()
    if after != text and not dry_run:
        write_private(path, after.encode())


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


def _with_nodes(text: str, nodes: list[ListedNode]) -> str:
    """New tables go at the end, and the owner's comments and layout stay as they are."""
    added, rooms = [], dict[str, list[str]]()
    for node in nodes:
        if node.template:
            added.append(f"[nodes.{tomlkit.key(node.name).as_string()}]\ntemplate = {_toml(node.template)}\n")
        if node.room:
            rooms.setdefault(node.room, []).append(node.name)
    declared = tomllib.loads(text).get("building", {}).get("rooms", {})
    keys, changes = {composed(key): key for key in declared}, {}
    for room, names in rooms.items():
        if room not in keys:
            added.append(f"[building.rooms.{tomlkit.key(room).as_string()}]\nnodes = {_toml(names)}\n")
            continue
        present = declared[keys[room]].get("nodes", [])
        present = present if type(present) is list else [present]
        if new := [name for name in names if name not in (composed(str(each)) for each in present)]:
            changes[keys[room]] = [*present, *new]
    text = _with_rooms_changed(text, changes) if changes else text
    return "\n".join([text.removesuffix("\n") + "\n", *added]) if added else text


def _with_rooms_changed(text: str, nodes_by_room: dict[str, list[str]]) -> str:
    wanted = tomllib.loads(text)
    for room, nodes in nodes_by_room.items():
        wanted["building"]["rooms"][room]["nodes"] = nodes
    with suppress(tomlkit.exceptions.TOMLKitError, tomllib.TOMLDecodeError):
        document: Any = tomlkit.parse(text)
        for room, nodes in nodes_by_room.items():
            document["building"]["rooms"][room]["nodes"] = nodes
        if tomllib.loads(changed := tomlkit.dumps(document)) == wanted:
            return changed
    raise UserError(
        f"site.toml is laid out so that these rooms cannot be edited. Set their nodes: {nodes_by_room}"
    )


def _toml(value: str | list[str]) -> str:
    return str(tomlkit.item(value).as_string())
