"""The manual's references are complete and current, and nothing points at a page that is not there."""

import re
import runpy
from pathlib import Path

import pytest

from hushmote import __version__
from hushmote.config.driver_file import built_in_driver, built_in_paths
from hushmote.config.parsing import load_config
from hushmote.config.table import Table
from hushmote.config.wiring import BOARD_KEYS, RADIO_KEYS
from hushmote.links.registry import configure_links
from hushmote.store.events import EventKind
from hushmote.web import dashboard
from hushmote.web.openapi import ALL_GROUPS
from hushmote_tools.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SOURCES = ("firmware", "gateway", "models", "tools", "benchmarks", "scripts", "tests", "hil_tests")
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/command_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"](), (
        "run scripts/command_reference.py"
    )


def test_the_settings_reference_names_every_key_that_is_accepted(tmp_path, monkeypatch):
    """Its examples make one site.toml, and reading that shows which keys each table allows."""
    page = ROOT / "docs/reference/site-toml.md"
    examples = [text for kind, text in FENCED.findall(page.read_text(encoding="utf-8")) if kind == "toml"]
    (file := tmp_path / "site.toml").write_text("\n".join(examples), encoding="utf-8")
    accepted = {*BOARD_KEYS, *RADIO_KEYS}.union(*RADIO_KEYS.values())
    allow = Table.allow
    monkeypatch.setattr(Table, "allow", lambda table, *keys: (accepted.update(keys), allow(table, *keys)))
    configure_links(load_config(file))
    for driver in map(built_in_driver, built_in_paths()):
        accepted.update(driver.constant("OPTIONS"), driver.constant("PINS"))

    named = {word for span in re.findall("`(.+?)`", prose(page)) for word in re.findall(r"\w+", span)}
    assert {"hysteresis", "ca_file", "quiet_s", "gain", "per_pulse"} <= accepted
    assert accepted - named == set()


def test_the_mqtt_reference_names_every_kind_of_event():
    page = prose(ROOT / "docs/reference/mqtt.md")
    assert [kind for kind in EventKind if f"`{kind}`" not in page] == []


def test_the_http_reference_names_every_route_for_programs():
    page = prose(ROOT / "docs/reference/http.md").lower()
    paths = {route.path for group in ALL_GROUPS if group is not dashboard.GROUP for route in group.routes}
    assert "/health" in paths
    assert [path for path in paths if re.sub("[{}]", "", path) + "`" not in page] == []


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    pages = (str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))
    assert [page for page in pages if f"({page})" not in readme] == []


def test_every_page_that_the_code_names_exists():
    named = {
        (str(source.relative_to(ROOT)), page)
        for folder in SOURCES
        for source in (ROOT / folder).rglob("*.py")
        for page in re.findall(r"docs/[\w/-]+\.md", source.read_text(encoding="utf-8"))
    }
    assert named
    assert [each for each in sorted(named) if not (ROOT / each[1]).exists()] == []


def test_the_command_prints_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"hushmote {__version__}\n"
