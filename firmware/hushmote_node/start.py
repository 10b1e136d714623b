"""Builds a node from the files that provisioning gave it, and runs it for as long as it has power."""

import binascii
import gc
import json

from .aes import cipher
from .core.flash import IDENTITY
from .core.reporter import Reporter
from .core.sealing import Seal
from .folder import Folder
from .inputs import Inputs, Unmade
from .node import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .core.receipt import Receipt

WIRING = "wiring.json"


def start(path: str, slot: str | None = None, wiring: "Any" = None) -> None:
    """`path` is the node's own folder. `slot` has the wiring, if the loader chose one and none is given."""
    wiring = wiring or json.loads(Folder(slot or path).read(WIRING))
    board = _module("boards", wiring["board"]).create(wiring["board"])
    run = _Run(board, Folder(path), slot)
    try:
        try:
            run.loop(run.build(wiring))
        except KeyboardInterrupt:  # `flash` sends one every few milliseconds, so the next may cut this short
            board.stop()
            raise
    except KeyboardInterrupt:
        board.stop()
        run.save_history()
        raise
    except Exception as error:
        run.save_history()
        from .maintenance import Restart, record_crash

        crashed = not isinstance(error, Restart)
        if crashed:
            record_crash(run.flash, error)
        board.restart(crashed)
        if crashed:
            raise


def rescue(path: str, slot: str) -> None:
    """Moves the ULP's samples to flash. `hushmote flash` calls it if it has stopped a node as that woke."""
    wiring = json.loads(Folder(slot).read(WIRING))
    board = _module("boards", wiring["board"]).create(wiring["board"])
    board.was_stopped_waking = True
    run = _Run(board, Folder(path), slot)
    run.build(wiring)
    board.stop()
    run.save_history()


class _Run:
    """From one boot, or one wake from deep sleep, to the next."""

    def __init__(self, board: "Any", flash: Folder, slot: str | None) -> None:
        self.flash = flash
        self._board = board
        self._slot = slot
        self._reporter: Any = None
        self._maintenance: Any = None
        self._sampler: Any = None
        self._cold = True

    def build(self, wiring: "dict[str, Any]") -> Node:
        board, flash, sources = self._board, self.flash, wiring["sources"]
        saved = board.resume(self._slot or "")
        self._cold = saved is None
        ulp = _part("sampler.ulp").Ulp(board, wiring["sampler"]) if "sampler" in wiring else None
        max_pages = board.kept("pages")
        if not max_pages:
            max_pages.append(min(flash.take_stock(), board.most_pages))
        identity = json.loads(flash.read(IDENTITY))
        seal = Seal(identity["address"], binascii.unhexlify(identity["key"]), cipher)
        self._reporter = Reporter(seal, flash, identity["frame_size"], max_pages[0], saved)
        board.allow_ctrl_c(self._cold or not ulp)  # or else only once the core has the ULP's samples
        sensors = {name: _sensor(board, options) for name, options in wiring["sensors"].items()}
        if self._cold:
            self._maintain()

        def tell(index: int, reason: str) -> None:
            self._log("%s: %s" % (sources[index][0], reason))

        options = wiring["radio"]
        radio: Any = _WhenUsed(lambda: _module("radios", options).create(board, options))
        readings = [(sensors[name], quantity) for name, quantity in sources]
        inputs = Inputs(board, readings, tell)
        if ulp:
            ulp.sources, deep_from_ms = readings, wiring["board"]["deep_from_ms"]
            self._sampler = _part("sampler.schedule").Sampler(
                board, ulp, inputs, self._reporter, deep_from_ms, self._log_sampler
            )
            self._sampler.collect()
            board.allow_ctrl_c(True)
        parts = board, radio, inputs, self._reporter, self._contacted
        if "cluster" not in options:
            return Node(*parts)
        node: Node = _part("clustered").ClusteredNode(*parts, options["cluster"])
        return node

    def loop(self, node: Node) -> None:
        sleep_until, wake, save = self._board.sleep_until, node.wake, self._save
        while self._sampler:
            wake()
            self._board.sleep_beside_ulp(self._sampler, save)
            sleep_until(node.next_wake_ms(), save)
        while True:
            sleep_until(wake(), save)

    def save_history(self) -> None:
        """As far as it can be: the crash may have left the core in any state."""
        try:
            gc.collect()
            self._reporter.spill()
            self.flash.catch_up()
        except Exception:
            pass

    def _save(self, tight: bool) -> "list[list[Any]] | None":
        if tight:
            self._reporter.spill()
        return self._reporter.save() if self.flash.catch_up() else None

    def _contacted(self, now_ms: int, receipt: "Receipt | None") -> bool:
        self.flash.catch_up()
        return bool(self._maintain("contacted", now_ms, receipt))

    def _log(self, text: str) -> None:
        self._maintain("error", self._board.now_ms(), text)

    def _log_sampler(self, problem: str) -> None:
        self._maintain("sampler", self._board.now_ms(), problem)

    def _maintain(self, method: str = "", *arguments: "Any") -> "Any":
        """A silent wake never needs maintenance, and its trouble with flash never stops the node."""
        try:
            if not self._maintenance:
                from .maintenance import Maintenance

                self._maintenance = Maintenance(self._reporter, self.flash, self._slot, self._board.progress)
                self._maintenance.woke(self._board.now_ms(), self._cold)
            return method and getattr(self._maintenance, method)(*arguments)
        except OSError:
            return None


class _WhenUsed:
    """Puts off making a part, and importing it, so that a silent wake does neither."""

    def __init__(self, make: "Callable[[], Any]") -> None:
        self._make = make
        self._part: Any = None

    def __getattr__(self, name: str) -> "Any":
        self._part = self._part or self._make()
        return getattr(self._part, name)


def _sensor(board: "Any", options: "dict[str, Any]") -> "Any":
    def make() -> "Any":
        return _module("sensors", options).create(board, options)

    try:
        return make()
    except Exception:  # the next try, at the first sample, reports it
        return Unmade(make)


def _module(package: str, options: "dict[str, Any]") -> "Any":
    return _part("%s.%s" % (package, options["kind"]))


def _part(name: str) -> "Any":
    """Imported by name, so that a board holds only the parts that it uses."""
    return __import__("hushmote_node." + name, None, None, ["_"])
