"""What a cluster head sends and listens for: its beacon, its members' slots, and its uplink."""

from ..core.cluster.schedule import OPEN_SLOT, SLOT_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..core.cluster.head import Head
    from .air import Air

_MOST_MISSES = 10  # in a row, of an uplink
_UPLINK_MS = 2000


def send_beacon(air: "Air", head: "Head", at_ms: int) -> None:
    air.open(at_ms)
    for _ in range(head.beacons(at_ms)):
        air.say(head.beacon(air.board.now_ms()))


def serve_slot(air: "Air", head: "Head", at_ms: int, slot: int) -> None:
    """Listens briefly, and for longer only while a member speaks."""
    air.open(at_ms)
    until_ms = air.board.now_ms() + air.window_ms
    while heard := air.hear(min(until_ms, at_ms + SLOT_MS)):
        reply = head.hear(air.board.now_ms(), heard[1])
        if reply:
            air.say(reply)
            until_ms = air.board.now_ms() + air.linger_ms
        elif reply is not None:
            until_ms = air.board.now_ms() + (air.window_ms if slot == OPEN_SLOT else 0)


def uplink(air: "Air", head: "Head", limit_ms: int = _UPLINK_MS) -> None:
    """Sends bundles until every frame has its receipt, or the gateway seems to be away."""
    board, radio, misses = air.board, air.radio, 0
    began_ms = board.now_ms()
    while misses < _MOST_MISSES and board.now_ms() - began_ms < limit_ms:
        bundle = head.bundle(board.now_ms(), air.packet_size)
        if not bundle:
            return
        while wait_ms := radio.connect():
            if board.now_ms() - began_ms >= _UPLINK_MS:
                air.close()  # or the radio would be left on whichever channel its search had got to
                return
            board.wait(wait_ms)
        radio.send(bundle)
        misses += 1
        while (packet := radio.receive()) is not None:
            if head.take_answers(board.now_ms(), packet):
                misses = 0
                break
