import asyncio
import tomllib
from random import Random

import pytest

from hushmote.actions.context import Context
from hushmote.actions.editing import edit_settings
from hushmote.daemon.config_loader import ConfigLoader
from hushmote.errors import UserError
from hushmote.site.config_editor import NewKey, edited
from hushmote.site.folder import Site
from hushmote.site.references import removing, renaming

MINE = """# Our clinic.
[nodes.fridge]  # by the door
period_s = 60   # enough
channels.temperature = {}

# The nurse asked for this.
[thresholds.warm]
node = "fridge"  # the old one
channel = "temperature"
above = 8

# The hall.
[nodes.hall]
channels.temperature = { live = 1 }

[nodes.fridge.channels.door]
kind = "binary"

# Rooms.
[building]
rooms.surgery = { nodes = [
    "fridge",  # first
    "hall",
] }
"""


def edit(changes, text=MINE):
    return edited(text.encode(), changes).decode()


@pytest.mark.parametrize(
    ("changes", "before", "after"),
    [
        ({("nodes", "fridge", "period_s"): 30}, "= 60   #", "= 30   #"),
        ({("nodes", "hall", "channels", "temperature", "live"): 0.5}, "live = 1", "live = 0.5"),
        (
            {("thresholds", "warm"): {"node": "hall", "channel": "temperature", "above": 8}},
            '= "fridge"',
            '= "hall"',
        ),
        ({("building", "rooms", "surgery", "nodes"): ["a", "hall"]}, '"fridge",', '"a",'),
        ({("nodes", "fridge", "period_s"): None}, "period_s = 60   # enough\n", ""),
        ({("thresholds", "warm"): None}, MINE[MINE.index("[thresholds") : MINE.index("# The hall")], ""),
        ({("nodes", "fridge"): NewKey("Kühl 1")}, "nodes.fridge", 'nodes."Kühl 1"'),
        ({("alerts", "repeat_s"): 60}, "] }\n", "] }\n\n[alerts]\nrepeat_s = 60\n"),
        (
            {("nodes", "a.b"): {"board": {"kind": "x"}}},
            "] }\n",
            '] }\n\n[nodes."a.b"]\nboard = {kind = "x"}\n',
        ),
    ],
)
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_changes_nothing_else(changes, before, after, start, ending):
    assert before in MINE
    wanted = start + MINE.replace(before, after).replace("\n", ending)
    assert edit(changes, start + MINE.replace("\n", ending)) == wanted


def site_toml(name, chance, with_it=True):
    """The tables of a site, in any of TOML's layouts. "x" also names a channel, a template and a room."""
    key, it = f'"{name}"', with_it
    node = chance.choice(
        [
            [f'[nodes.{key}] # c1\ntemplate = "x"\n', f"[nodes.{key}.channels.x]\nlive = 1\n"],
            [f'[nodes]\n{key} = {{ template = "x", channels.x.live = 1 }} # c1\n'],
            [f'[nodes]\n{key}.template = "x" # c1\n{key}.channels.x.live = 1\n'],
            [f'[ nodes . {key} ] # c1\ntemplate = "x"\nchannels.x.live = 1\n'],
        ]
    )
    threshold = f'[thresholds.x]\nnode = {key} # c2\nchannel = "x"\n'
    move, other_move = f'node = {key}, room = "x"', 'node = "xx", room = "x"'
    moves = [f"{{ {each} }}" for each in (move, other_move)[not it :]]
    rows = ["[[building.moves]]\n" + each.replace(", ", "\n") + "\n" for each in (move, other_move)[not it :]]
    types = f'types = {{ xx = "x"{f", {key} = " + chr(34) + "x" + chr(34) if it else ""} }}\n'
    building = chance.choice(
        [f"[building]\n{types}moves = [{', '.join(moves)}]\n", f"[building]\n{types}" + "".join(rows)]
    )
    return [
        *([*node, threshold, f"[profiles.devices.{key}]\npublic = true\n"] if it else []),
        '[nodes.xx]\nsensors.x = { driver = "x", node = "x" }\n',
        building,
        f'[building.rooms.x]\nnodes = [{f"{key}, " * it}"xx"] # c3\n',
        f"""[models]\nindependent = [{f'"{name}/x", ' * it}"xx/x"]\n""",
    ]


@pytest.mark.parametrize("seed", range(40))
def test_a_name_is_renamed_or_removed_wherever_it_stands_and_nowhere_else(seed):
    def text(name, with_it=True):
        tables = site_toml(name, chance := Random(seed), with_it)
        chance.shuffle(tables)
        return "".join(f"# above {at}\n{table}\n" for at, table in enumerate(tables))

    before = text("x")
    renamed = edit(renaming(tomllib.loads(before), "x", "Kühl 1"), before)
    assert tomllib.loads(renamed) == tomllib.loads(text("Kühl 1"))
    comments = [line[line.index("#") :] for line in before.splitlines() if "#" in line]
    assert sorted(line[line.index("#") :] for line in renamed.splitlines() if "#" in line) == sorted(comments)

    removed = edit(removing(tomllib.loads(before), "x"), before)
    assert tomllib.loads(removed) == tomllib.loads(text("x", with_it=False))
    assert [each for each in comments if "above" in each and each not in removed] == []


def test_a_pattern_that_would_lose_the_node_gains_its_new_name():
    text = '[thresholds.cold]\nnodes = "Fridge*"\n'
    assert edit(renaming(tomllib.loads(text), "fridge1", "fridge2"), text) == text
    after = edit(renaming(tomllib.loads(text), "fridge1", "vaccines"), text)
    assert after == '[thresholds.cold]\nnodes = ["Fridge*", "vaccines"]\n'


def test_a_route_that_is_left_with_no_node_or_threshold_goes_and_does_not_widen_to_all():
    text = """
        [thresholds]
        warm = { node = "fridge" }
        cold = { nodes = ["fridge", "hall"] }
        [alerts.routes]
        nurse = { threshold = "warm" }
        porter = { threshold = ["warm", "cold"] }
        doctor = { nodes = ["fridge"], threshold = ["warm", "cold"] }
        night = { kind = "offline" }
    """
    assert tomllib.loads(edit(removing(tomllib.loads(text), "fridge"), text)) == {
        "thresholds": {"cold": {"nodes": ["hall"]}},
        "alerts": {"routes": {"porter": {"threshold": ["cold"]}, "night": {"kind": "offline"}}},
    }


@pytest.fixture
def context(tmp_path):
    site = Site(tmp_path)
    site.config_file.write_text(MINE)
    loader = ConfigLoader(site)
    return Context(site, None, lambda: loader.read().config, read=loader.read)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({("nodes", "fridge", "period_s"): 0}, r"site.toml, line 3: nodes.fridge.period_s: must be from 1"),
        ({("building", "rooms", "surgery", "next_to"): "nowhere"}, 'no room "nowhere"'),
        ({("links", "udp", "port"): 0}, "links.udp.port"),  # which only the link itself checks
    ],
)
def test_a_refused_edit_leaves_the_file_as_it_was(context, changes, complaint):
    with pytest.raises(UserError, match=complaint):
        asyncio.run(edit_settings(context, changes))
    assert context.site.config_file.read_text() == MINE
    assert list(context.site.folder.iterdir()) == [context.site.config_file]


def test_edits_at_the_same_time_are_all_made(context):
    async def both():
        await asyncio.gather(*(edit_settings(context, {("nodes", it, "heartbeat_s"): 90}) for it in names))

    names = "fridge", "hall"
    asyncio.run(both())
    assert [context.reload().nodes[name].heartbeat_s for name in names] == [90, 90]
