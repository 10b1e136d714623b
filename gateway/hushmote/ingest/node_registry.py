"""The nodes in site.toml, the boards that hold keys for them, and which node is next due."""

import heapq
from bisect import bisect
from collections.abc import Iterable, Iterator

from hushmote.alerts.monitor import Monitor
from hushmote.config.node_settings import wanted_settings, with_limits
from hushmote.config.settings import Kind, SiteConfig
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.ingest.nodes.node import Node
from hushmote.ingest.nodes.update import Update
from hushmote.site.images import Images
from hushmote.site.keys import Key
from hushmote.state.present import SourceChange
from hushmote.store.store import Store


class NodeRegistry:
    def __init__(self, store: Store, drift: float, monitor: Monitor) -> None:
        self._store = store
        self._drift = drift
        self._monitor = monitor
        self._config = SiteConfig({})
        self._calibrated_ms: list[int] = []  # when each correction takes over, in order
        self._limited_ms = 0  # the time whose calibration the wanted settings follow
        self.nodes: dict[str, Node] = {}
        self.boards: dict[int, Board] = {}  # by address

    def configure(self, config: SiteConfig, keys: Iterable[Key], now_ms: int, in_doubt: bool) -> list[Node]:
        """Nodes that stay keep all that is known of them. Returns those that have gone."""
        self._config, self._limited_ms = config, now_ms
        channels = (channel for node in config.nodes.values() for channel in node.channels)
        self._calibrated_ms = sorted({each.from_ms for channel in channels for each in channel.calibration})
        keys = set(keys)
        gone = [  # a node whose board was revoked starts again, as one that has never been heard
            self.nodes.pop(name)
            for name, node in list(self.nodes.items())
            if name not in config.nodes or (node.board and node.board.key not in keys)
        ]
        for name, declared in config.nodes.items():
            if name not in self.nodes:
                self.nodes[name] = Node(self._store, declared, self._monitor)

        rows = {row.fingerprint: row for row in self._store.boards.all()}
        kept, self.boards = self.boards, {}
        for key in sorted(keys, key=lambda key: (key.serial, key.address)):
            if key.node not in self.nodes:
                continue
            if key.address in kept and kept[key.address].key == key:
                board = kept[key.address]
                board.as_read = as_read(self._store, key, board.row.id, config.nodes[key.node])
                self._admit(board)
            elif key.fingerprint in rows:
                board = self._admit(Board(self._store, key, rows[key.fingerprint], config.nodes[key.node]))
                if config.folder:
                    board.update = Update.resume(self._store, Images.of(config.folder), key, board.row.id)
            else:
                self.enrol(key)

        for name, declared in config.nodes.items():
            self.nodes[name].configure(declared)
        newest = {board.key.node: board for board in self.boards.values() if board.row.heard_ms is not None}
        for name, board in newest.items():
            if not self.nodes[name].board:
                self.nodes[name].resume(board, now_ms, in_doubt)
        for name, board in {board.key.node: board for board in self.boards.values()}.items():
            self.nodes[name].expect(board, now_ms)
        return gone

    def rename(self, old: str, new: str) -> list[SourceChange]:
        """Gives what had been published under the old name. `configure` must follow."""
        for board in self.boards.values():
            if board.key.node == old:
                board.rename(new)
        if old not in self.nodes:
            return []
        self.nodes[new] = self.nodes.pop(old)
        return self.nodes[new].rename(new)

    def follow_calibration(self, now_ms: int) -> None:
        """Nodes judge thresholds in raw counts, so a dated correction changes their settings."""
        if bisect(self._calibrated_ms, now_ms) != bisect(self._calibrated_ms, self._limited_ms):
            self.follow_thresholds(self._config, now_ms)

    def follow_thresholds(self, config: SiteConfig, now_ms: int) -> None:
        self._config, self._limited_ms = config, now_ms
        for board in list(self.boards.values()):
            self._admit(board)

    def enrol(self, key: Key) -> Board:
        """Takes a key that the store has not seen."""
        sampled = sum(kind in (Kind.ANALOGUE, Kind.COUNTER) for _, kind in key.layout)
        row = self._store.boards.add(key.fingerprint, key.node, key.serial, sampled or 1, self._drift)
        return self._admit(Board(self._store, key, row, self._config.nodes[key.node]))

    def find(self, address: int) -> tuple[Node, Board] | None:
        """An old board is believed until its successor is heard, so a failed flashing costs nothing."""
        board = self.boards.get(address)
        if not board:
            return None
        node = self.nodes[board.key.node]
        return None if node.board and node.board.key.serial > board.key.serial else (node, board)

    def _admit(self, board: Board) -> Board:
        self.boards[board.key.address] = board
        (config, units, needs_flashing), wanted = board.as_read, None
        if not needs_flashing:
            wanted = wanted_settings(self._config, config, self._limited_ms)
        elif running := board.revisions.get(board.row.revision):
            wanted = with_limits(self._config, config, board.key.layout, running, self._limited_ms)
            units = board.revisions.units(running.revision, units)
        board.wanted = wanted and board.revisions.numbered(wanted, units)
        if board.wanted:
            board.revisions.learn(board.wanted, units)
        return board


class Schedule:
    """Keeps a name's earliest time only. Waking a node early is harmless, and then it asks again."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, str]] = []
        self._due: dict[str, int] = {}

    def add(self, name: str, due_ms: int) -> None:
        if name not in self._due or due_ms < self._due[name]:
            self._due[name] = due_ms
            heapq.heappush(self._heap, (due_ms, name))

    def next_due(self) -> int | None:
        return self._heap[0][0] if self._heap else None

    def take_due(self, now_ms: int) -> Iterator[str]:
        while self._heap and self._heap[0][0] <= now_ms:
            due_ms, name = heapq.heappop(self._heap)
            if self._due.get(name) == due_ms:
                del self._due[name]
                yield name
