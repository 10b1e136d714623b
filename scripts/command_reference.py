"""Writes docs/reference/commands.md from the parser of the `hushmote` command. `make docs` runs it."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from hushmote_tools.cli import COMMANDS, GROUPS, build_parser

PAGE = Path(__file__).parents[1] / "docs/reference/commands.md"

_INTRODUCTION = """\
# Commands

<!-- `make docs` writes this page from the commands' own help. Change that, not this. -->

This page lists every command with its arguments, as `hushmote COMMAND --help` does. `hushmote --version`
prints the release.

A command finds its site through `--site DIR`, `$HUSHMOTE_SITE` or the current folder. It writes its results
to standard output, and its progress and errors to standard error. It exits with 1 after an error, and with 2
if it does not understand its arguments.
"""
_SHARED = """\
## Options for reading a recording

The commands that read a recording share these options.
[File formats](file-formats.md#options) says when each is needed.
"""


def render() -> str:
    parsers = _subcommands(build_parser(COMMANDS))
    lines = [_INTRODUCTION, "| Group | Commands |", "| --- | --- |"]
    for title, group in GROUPS.items():
        lines.append(f"| {title} | {', '.join(f'[`{name}`](#hushmote-{name})' for name in group)} |")
    for title, group in GROUPS.items():
        lines += ["", f"## {title}"]
        for name in group:
            lines += _section(f"hushmote {name}", parsers[name])
    lines += ["", _SHARED, *_table(_recording_options(parsers["import"]))]
    return "\n".join(lines) + "\n"


def _section(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    shared = _recording_options(parser)
    yield from ("", f"### `{name}`", *(["", parser.description] if parser.description else []))
    yield from ("", *_table([each for each in parser._actions if each not in shared]))
    if shared:
        yield from (
            "",
            "It also takes the [options for reading a recording](#options-for-reading-a-recording).",
        )
    for word, subcommand in _subcommands(parser).items():
        yield from _section(f"{name} {word}", subcommand)


def _table(actions: list[argparse.Action]) -> Iterator[str]:
    yield from ("| Argument | Meaning |", "| --- | --- |")
    for action in actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            fields = vars(action) | {"choices": ", ".join(map(str, action.choices or ()))}
            cells = f"`{_spelling(action)}`", (action.help or "") % fields
            yield "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"


def _spelling(action: argparse.Action) -> str:
    """As in `--help`, whose layout differs between versions of Python."""
    choices = action.choices and "|".join(map(str, action.choices))
    names = action.metavar or choices or action.dest.upper()
    name = " ".join(names) if isinstance(names, tuple) else str(names)
    values = {"0": "", "?": f"[{name}]", "*": f"[{name} ...]", "+": f"{name} ..."}.get(
        str(action.nargs), name
    )
    return f"{', '.join(action.option_strings)} {values}".strip()


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((it.choices for it in parser._actions if isinstance(it, argparse._SubParsersAction)), {})


def _recording_options(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    groups = (it._group_actions for it in parser._action_groups)
    return next((it for it in groups if any("--time-column" in each.option_strings for each in it)), [])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
