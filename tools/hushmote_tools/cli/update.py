"""hushmote update"""

import argparse

from hushmote.actions.update import Offer, update
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.cli.site_option import add_site_option, site_of

_BYTES_IN_A_CALL = 2_000_000  # of images, each of which the gateway syncs to disk before it goes on

Results = dict[str, dict[str, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("nodes", nargs="*", metavar="NODE", help="nodes in site.toml")
    option("--all", action="store_true", help="every node in site.toml")
    option(
        "--frozen",
        action="store_true",
        help="send only the wiring, and run the firmware in the board's image",
    )
    option("--cancel", action="store_true", help="take back an update that has not been fetched yet")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.nodes) == args.all:
        raise UserError("name the nodes to update, or give --all")
    site = site_of(args).require()
    config = load_config(site.config_file)
    names = list(dict.fromkeys(args.nodes or config.nodes))
    for name in names:
        if name not in config.nodes:
            raise UserError(f'{site.config_file} has no node "{name}". {suggestion(name, config.nodes)}')
    if args.cancel:
        with session(site) as call:
            results = call(update, images=dict.fromkeys(names))
    else:
        results = _send(site, config, names, args.frozen)
    for name in names:
        if "result" in results[name]:
            print(name, results[name]["result"])
    if problems := [f"{name} {results[name]['problem']}" for name in names if "problem" in results[name]]:
        raise UserError("\n".join(problems))
    if not args.cancel:
        print("`hushmote nodes` shows how it goes." if names else "There are no nodes to update.")


def _send(site: Site, config: SiteConfig, names: list[str], frozen: bool) -> Results:
    try:
        from hushmote_tools.flashing.bundle import build_bundle
    except ModuleNotFoundError as error:
        raise UserError(f"updating needs {error.name}. Run: pip install 'hushmote[flash]'") from None

    results: Results = {}
    calls: list[dict[str, Offer | None]] = [{}]
    size = 0
    for name in names:
        try:
            bundle = build_bundle(site, config, name, frozen)
            entry = Offer.of(bundle.files, bundle.frame_size, bundle.units)
        except UserError as problem:
            results[name] = {"problem": f"cannot be updated: {problem}"}
            continue
        calls[-1][name] = entry
        if (size := size + len(entry.image.data)) > _BYTES_IN_A_CALL:
            calls, size = [*calls, {}], 0
    with session(site) as call:
        for images in filter(None, calls):
            results |= call(update, images=images)
    return results
