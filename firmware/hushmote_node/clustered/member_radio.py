"""What a cluster member sends and listens for: finding a head, joining it, and using its slot."""

from ..core.cluster import packets
from ..core.cluster.packets import BEACON, CALL
from ..core.cluster.schedule import SLOT_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..core.cluster.member import Member
    from ..core.cluster.parcels import Parcel, Parcels
    from .air import Air

RELAY_MS = 250  # for a prompt head to fetch a receipt

_CALLS = 3
_MOST_OFFERS = 8


def read_beacon(packet: bytes) -> tuple[int, int] | None:
    """The head and its standing."""
    try:
        kind, _, head, _, body = packets.read_from_head(packet)
    except ValueError:
        return None
    return (head, body[0]) if kind == BEACON else None


def call(air: "Air", address: int) -> dict[int, int]:
    """Asks heads that always listen to speak up. Gives the standing of each."""
    offers: dict[int, int] = {}
    air.open()
    for _ in range(_CALLS):
        air.say(packets.from_member(CALL, 0, address))
        until_ms = air.board.now_ms() + air.window_ms
        while len(offers) < _MOST_OFFERS and (heard := air.hear(until_ms)):
            offer = read_beacon(heard[1])
            if offer and offer[1] & packets.PROMPT:
                offers[offer[0]] = offer[1]
        if offers:
            break
    return offers


def greet(air: "Air", member: "Member") -> None:
    """Straight after a stranger's beacon: counts the other copies, and tries whether it hears in turn."""
    now_ms = air.board.now_ms
    at_ms, guard_ms, _ = member.next_meeting(now_ms())
    if at_ms - now_ms() > SLOT_MS:
        return
    while heard := air.hear(at_ms - guard_ms):
        member.take_beacon(*heard)
    while now_ms() < at_ms + guard_ms + air.linger_ms and not member.replied:
        air.say(member.ask(None))
        _reply(air, member, None, air.reply_ms)
    if member.replied:
        air.say(member.done())
    member.met(now_ms(), False)


def meet(
    air: "Air",
    member: "Member",
    parcels: "Parcels",
    until_ms: int,
    post: "Callable[[], bool]",
    deliver: "Callable[[Parcel, bytes], None]",
) -> None:
    """Tries for the head's ear until the given time, then hands over frames and fetches receipts.

    `post` adds the node's own frame to the parcels, if one is due. It is made only once the head is
    known to listen, so that its models are fresh.
    """
    now_ms = air.board.now_ms
    end_ms = until_ms + SLOT_MS
    left: list[Parcel] = []  # with the head, until the next meeting
    while now_ms() < min(until_ms, end_ms):
        parcel = None
        for each in parcels.unanswered(now_ms()):
            if each not in left:
                parcel = each
                break
        if not parcel and (member.heard or member.prompt()):
            if post():
                continue
            break
        first = not member.heard
        air.say(member.ask(parcel))
        receipt = _reply(air, member, parcel, air.reply_ms)
        if receipt is None:
            continue
        if parcel and parcel.handed_on and not receipt:
            if member.prompt():
                receipt = _reply(air, member, parcel, RELAY_MS)
            else:
                left.append(parcel)
        if parcel and receipt:
            deliver(parcel, receipt)
        until_ms = now_ms() + air.linger_ms
        if first and not member.prompt():
            end_ms = now_ms() + SLOT_MS - air.window_ms - air.time_ms(air.packet_size)
    if member.heard and not member.prompt():
        air.say(member.done())


def _reply(air: "Air", member: "Member", parcel: "Parcel | None", wait_ms: int) -> bytes | None:
    until_ms = air.board.now_ms() + wait_ms
    while heard := air.hear(until_ms):
        receipt = member.take_reply(heard[0], heard[1], parcel)
        if receipt is not None:
            return receipt
    return None
