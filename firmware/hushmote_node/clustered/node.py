"""The main loop of a node in a cluster. It goes direct while that is cheap, and else through a head."""

from ..core.cluster.election import LONGEST_TERM_MS, Chance, Election
from ..core.cluster.head import Head
from ..core.cluster.member import Member
from ..core.cluster.packets import DEPTH, FULL, RETIRING, address_in
from ..core.cluster.parcels import MOST_HEADS, Parcels
from ..core.cluster.route import WITH_BATTERY_HEADS, WITH_MAINS_HEADS, Allowance, Route
from ..core.cluster.schedule import CYCLE_MS, SLOT_MS, HeadClock
from ..core.contact import exchange
from ..node import Node
from . import head_radio, member_radio
from .air import Air

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..boards import Board
    from ..core.cluster.parcels import Parcel
    from ..core.receipt import Receipt
    from ..core.reporter import Reporter
    from ..inputs import Inputs
    from .air import ClusterRadio

    Appointment = tuple[int, Callable[[], None] | None]

_NEVER_MS = 1 << 50
_AT_ONCE = 0
_MOST_HEARD, _MOST_CHOICES = 12, 6  # heads, of one search
_LISTEN_MS, _WATCHFUL_MS = 10_000, 50  # at a stretch; the second if there are pins to look at
_RESERVE_MS = 60_000  # of the allowance, for a search and the joining that follows. A head keeps as much
_EARLY_MS = 8 * CYCLE_MS  # of a heartbeat that has to wait for a slot
_MOVE_MS = LONGEST_TERM_MS  # between searches, while a retiring head still serves


class ClusteredNode(Node):
    def __init__(
        self,
        board: "Board",
        radio: "ClusterRadio",
        inputs: "Inputs",
        reporter: "Reporter",
        contacted: "Callable[[int, Receipt | None], bool] | None",
        options: "dict[str, Any]",
    ) -> None:
        super().__init__(board, radio, inputs, reporter, self._tried_direct)
        self._tell = contacted
        self._options = options
        self._mains: bool = options["mains"]
        self._address = reporter.address()
        self._allowance = Allowance(options["duty_percent"])
        self._air = Air(board, radio, options, None if self._mains else self._allowance)
        self._parcels = Parcels()
        self._election = Election(options["epoch"], self._address * 31 + reporter.backlog.tail.boot)
        self.head: Head | None = None
        self.member: Member | None = None
        self._choices: list[Member] = []  # to try if this head fails, best first; a retiring one comes last
        self._reached = False  # has a direct frame been answered?
        self._served_ms = self._sense_ms = 0
        self._scan_until_ms = self._beacon_until_ms = 0

        self._kept = kept = board.kept("cluster")
        self._route = Route(WITH_BATTERY_HEADS if options["battery_heads"] else WITH_MAINS_HEADS, kept[6:])
        if kept:
            self._allowance.empty_ms = kept[0]
            if kept[1] >= 0:
                self.member = member = self._new_member(kept[1], kept[2])
                member.proved, member.silent, member.fruitless = bool(kept[3]), kept[4], kept[5]

    def wake(self) -> int:
        due_ms = self._step()
        if due_ms == _AT_ONCE:
            return due_ms
        self._air.close()
        self._dequeue(len(self._queued))
        if (
            self._options["battery_heads"] or self._mains
        ):  # parcels and schedules would not outlast deep sleep
            self._board.sleep_until(due_ms, lambda tight: None)
            return _AT_ONCE
        member = self.member
        own = (
            [member.head, member.standing, int(member.proved), member.silent, member.fruitless]
            if member
            else [-1] * 5
        )
        self._kept[:] = [self._allowance.empty_ms] + own + self._route.save()
        return due_ms

    def charge_percent(self) -> int:
        """From the battery's channel. A node without one counts as full."""
        if "charge" not in self._options:
            return 100
        index, empty, full = self._options["charge"]
        channel = self._reporter.channels.all[index]
        if channel.value is None:
            return 100
        thousandths = channel.value * 1000 // 10**channel.settings.decimals
        return int(max(1, min(100 * (thousandths - empty) // (full - empty), 100)))

    def _step(self) -> int:
        """Does the one thing that is most urgent, or says until when there is none."""
        board, reporter, air = self._board, self._reporter, self._air
        now_ms = board.now_ms()
        self._review(now_ms)
        at_ms, task = self._appointment(now_ms)
        overdue_ms = now_ms - reporter.next_sample_ms()
        if (
            task
            and at_ms - now_ms <= air.start_ms + (self._sense_ms if overdue_ms >= 0 else 0)
            and overdue_ms < SLOT_MS
        ):
            task()
            if not self._listens(board.now_ms()):
                air.close()
            return _AT_ONCE
        due_ms = reporter.due_ms
        self._sense()
        if overdue_ms >= 0:
            self._sense_ms = min(board.now_ms() - now_ms, SLOT_MS)
        if overdue_ms >= 0 or due_ms != reporter.due_ms:
            return _AT_ONCE

        errand_ms, errand = self._errand()
        if errand and errand_ms <= now_ms:
            if at_ms - now_ms > 2 * SLOT_MS:
                errand()
                board.progress()
                return _AT_ONCE
            errand_ms = _NEVER_MS
        until_ms = min(reporter.next_sample_ms(), at_ms - air.start_ms, errand_ms)
        if self._options["battery_heads"]:
            until_ms = min(until_ms, self._election.due_ms)
        if not self._listens(now_ms):
            return max(until_ms, 1)
        self._listen(min(until_ms, now_ms + (_WATCHFUL_MS if reporter.channels.states else _LISTEN_MS)))
        return _AT_ONCE

    # Roles.

    def _review(self, now_ms: int) -> None:
        route = self._route
        if self._beacon_until_ms and now_ms >= self._beacon_until_ms:
            self._beacon_until_ms = 0
            if self.member:
                self.member.met(now_ms, True)
        if self._scan_until_ms and now_ms >= self._scan_until_ms:
            self._scan_until_ms = 0
            self._choose(sorted(self._choices, key=Member.rank))
        if self.member and self.member.failed():
            if self.member.proved:
                route.search_ms = now_ms
            else:
                route.shun(self.member.head)
            self._join(self._choices.pop(0) if self._choices else None)
        if (self.member or self._scan_until_ms) and not route.far:
            self._choices = []
            self._join(None)
        self._review_office(now_ms)

    def _review_office(self, now_ms: int) -> None:
        member, head, election = self.member, self.head, self._election
        far = self._route.far
        able = bool(member and member.proved and member.depth() < MOST_HEADS) if far else self._reached
        prompt = self._mains and not (member and not member.prompt())
        if head and (head.prompt != prompt or (member and member.depth() >= MOST_HEADS)):
            head = None
        if prompt:
            head = (head or Head(self._address, self._parcels, True, now_ms, 0)) if able else None
        elif self._options["battery_heads"]:
            affordable = self._mains or self._allowance.allows_at_ms(_RESERVE_MS) <= now_ms
            if head and not affordable:
                head = None
            if now_ms >= election.due_ms:
                elected = election.draw(now_ms, self.charge_percent(), bool(far)) or self._mains
                if not (head and head.members(now_ms)):
                    head = (head or self._take_office(now_ms)) if elected and able and affordable else None
                if head:
                    election.served(now_ms)
        if head:
            head.depth = 2 if far else 1
        self.head = head

    def _take_office(self, now_ms: int) -> Head:
        """Its cycle ends shortly before its own slot at the next head, or else starts between samples."""
        first_ms = self._reporter.next_sample_ms() + 1000 + Chance(self._address + now_ms).below(20_000)
        if self.member and not self.member.prompt():
            first_ms = self.member.next_meeting(now_ms)[0] - 16 * SLOT_MS
        term_ms = _NEVER_MS if self._mains else LONGEST_TERM_MS * self.charge_percent() // 100
        return Head(self._address, self._parcels, False, first_ms, term_ms)

    def _new_member(self, head: int, standing: int) -> Member:
        options = self._options
        clock = HeadClock(options["drift_ppm"], options["wander_ppm"], options["jitter_ms"])
        return Member(self._address, self._parcels, head, standing, clock)

    def _choose(self, found: list[Member]) -> None:
        self._choices = found[1:_MOST_CHOICES]
        if not found:
            self._route.shunned = []  # a doubtful head is better than none
            return
        if self.member:
            self._choices.append(self.member)
        self._join(found[0])

    def _join(self, member: Member | None) -> None:
        self.member, self._scan_until_ms, self._beacon_until_ms = member, 0, 0
        self._parcels.give_up()
        if self._reporter.unanswered():
            self._reporter.due_ms = self._board.now_ms()

    def _suits(self, head: int, standing: int) -> bool:
        """A node that has members cannot use a head that needs a head itself."""
        if head in self._route.shunned or head == self._address or (self.member and head == self.member.head):
            return False
        needed = self.head and self.head.members(self._board.now_ms())
        deepest = 1 if needed else MOST_HEADS
        closed = FULL | RETIRING if self.member else FULL
        return not standing & closed and 1 <= standing & DEPTH <= deepest

    # What must happen at a set time.

    def _appointment(self, now_ms: int) -> "Appointment":
        duty, meeting = self._duty(now_ms), self._meeting(now_ms)
        if abs(duty[0] - meeting[0]) < SLOT_MS:  # they clash, so they take turns
            return meeting if meeting[0] // CYCLE_MS & 1 else duty
        return duty if duty[0] < meeting[0] else meeting

    def _duty(self, now_ms: int) -> "Appointment":
        head = self.head
        if not head or head.prompt:
            return _NEVER_MS, None
        at_ms, slot = head.next_duty(now_ms - self._air.window_ms // 2, self._served_ms)

        def serve() -> None:
            self._served_ms = at_ms
            if slot is None:
                self._pass_on(head)
            elif slot >= 0:
                head_radio.serve_slot(self._air, head, at_ms, slot)
            elif self.member or not self._route.far:
                head_radio.send_beacon(self._air, head, at_ms)

        return at_ms, serve

    def _meeting(self, now_ms: int) -> "Appointment":
        member, reporter = self.member, self._reporter
        if not member or member.prompt() or self._beacon_until_ms:
            return _NEVER_MS, None
        busy = reporter.unanswered() or not member.proved or self._parcels.unanswered(now_ms)
        after_ms = max(now_ms if busy else reporter.due_ms, now_ms, self._allowance.allows_at_ms(SLOT_MS))
        at_ms, guard_ms, by_beacon = member.next_meeting(after_ms)
        until_ms = at_ms + guard_ms + self._air.window_ms

        def attend() -> None:
            self._air.open(at_ms - guard_ms)
            if by_beacon:
                self._beacon_until_ms = until_ms
            else:  # the head may have heard, and only its replies been lost
                self._meet(member, at_ms + guard_ms + self._air.linger_ms)

        return at_ms - guard_ms, attend

    # What can wait a moment.

    def _errand(self) -> "Appointment":
        member, route, due_ms = self.member, self._route, self._reporter.due_ms
        errands: list[Appointment] = [(_NEVER_MS, None)]
        if not member:
            errands.append((due_ms, self._go_direct))
        elif not self._parcels.of(self._address):
            errands.append((max(due_ms, route.probe_ms), self._probe))
            if member.prompt():
                errands.append((max(due_ms, self._allowance.allows_at_ms(SLOT_MS)), self._visit))
        if route.far and not self._scan_until_ms and (not member or member.retiring()):
            cost_ms = _RESERVE_MS if self._options["battery_heads"] else SLOT_MS
            errands.append((max(route.search_ms, self._allowance.allows_at_ms(cost_ms)), self._search))
        return min(errands, key=lambda errand: errand[0])

    def _go_direct(self) -> None:
        self._air.close()
        super().wake()

    def _probe(self) -> None:
        """One try at the gateway, in case it has come within reach. Else a head on mains may have."""
        board = self._board
        self._air.open()
        self._connect(board.now_ms() + 2 * SLOT_MS)
        receipt = exchange(self._reporter, self._radio, board.now_ms())
        self._tried_direct(board.now_ms(), receipt)
        if not receipt:
            self._reporter.due_ms = board.now_ms()
            if self.member and not self.member.prompt():
                self._call()

    def _tried_direct(self, now_ms: int, receipt: "Receipt | None") -> bool:
        self._reached |= receipt is not None
        self._route.tried_direct(now_ms, receipt is not None)
        return bool(self._tell and self._tell(now_ms, receipt))

    def _search(self) -> None:
        route, now_ms = self._route, self._board.now_ms()
        route.searched(now_ms)
        if self.member:
            route.search_ms = now_ms + _MOVE_MS
        if self._call():
            return
        if self._options["battery_heads"]:
            self._choices = []
            self._scan_until_ms = self._board.now_ms() + CYCLE_MS + self._options["drift_ppm"] // 15 + SLOT_MS
        else:
            self._choose([])

    def _call(self) -> bool:
        """The choice is left to chance, so that a stranger cannot win every time by answering first."""
        offers = [
            offer for offer in member_radio.call(self._air, self._address).items() if self._suits(*offer)
        ]
        if offers:
            chance = Chance(self._address + self._board.now_ms())
            self._choose([self._new_member(*offers[chance.below(len(offers))])])
        return bool(offers)

    # Listening, between all else.

    def _listens(self, now_ms: int) -> bool:
        return bool(self.head and self.head.prompt) or now_ms < max(
            self._scan_until_ms, self._beacon_until_ms
        )

    def _listen(self, until_ms: int) -> None:
        air, head = self._air, self.head
        if not air.is_open():
            air.open()
        self._board.progress()
        heard = air.hear(min(until_ms, max(self._scan_until_ms, self._beacon_until_ms) or until_ms))
        if not heard:
            return
        if head and head.prompt:
            self._relay(head, heard[1])
        elif self._beacon_until_ms and self.member and self.member.take_beacon(*heard):
            self._beacon_until_ms = 0
        elif self._scan_until_ms and (offer := member_radio.read_beacon(heard[1])) and self._suits(*offer):
            self._consider(self._new_member(*offer), heard)

    def _consider(self, member: Member, beacon: tuple[int, bytes]) -> None:
        if len(self._choices) >= _MOST_HEARD or any(each.head == member.head for each in self._choices):
            return
        member.take_beacon(*beacon)
        member_radio.greet(self._air, member)
        now_ms = self._board.now_ms()
        if member.replied or not member.next_meeting(now_ms)[2]:  # on a poor clock, another try is dear
            self._choices.append(member)
        if not self.member:
            self._route.heard_heads(now_ms)
        if member.ideal():
            self._scan_until_ms = now_ms

    def _relay(self, head: Head, packet: bytes) -> None:
        """A prompt head passes a frame on at once or not at all."""
        now_ms = self._board.now_ms
        reply = head.hear(now_ms(), packet)
        if not reply:
            return
        self._air.say(reply)
        waiting = self._parcels.unanswered(now_ms())
        if waiting:
            self._pass_on(head)
            self._parcels.give_up()
            for parcel in waiting:
                self._air.say(head.reply(now_ms(), parcel.sender, parcel.label))

    # Frames through a head.

    def _pass_on(self, head: Head) -> None:
        if not self.member:
            self._air.open()
            if head.prompt:
                head_radio.uplink(self._air, head, member_radio.RELAY_MS)
            else:
                head_radio.uplink(self._air, head)
        elif self.member.prompt():
            self._visit()

    def _visit(self) -> None:
        if self.member:
            self._air.open()
            self._meet(self.member, self._board.now_ms() + self._air.linger_ms)

    def _meet(self, member: Member, until_ms: int) -> None:
        member_radio.meet(self._air, member, self._parcels, until_ms, self._post, self._deliver)
        own, now_ms = self._parcels.of(self._address), self._board.now_ms()
        if own and member.prompt():
            self._parcels.drop(own)
            self._told(None)
        elif own:  # perhaps only the replies were lost, and asking costs less than sending again
            own.handed_on = True
        member.met(now_ms, bool(self._reporter.unanswered()) or not member.heard or not member.proved)
        # A head may be heard and yet not hear. The others get their turn while they are still in office.
        choices = self._choices
        if not (member.replied or member.failed()) and choices and not choices[0].proved:
            choices.insert(len(choices) - choices[-1].proved, member)
            self._join(choices.pop(0))

    def _post(self) -> bool:
        member, reporter, now_ms = self.member, self._reporter, self._board.now_ms()
        if not member or self._parcels.of(self._address):
            return False
        # Slots pace the tries, so there is no need to back off. A new head is put to the test at once.
        eager = not member.prompt() and (reporter.unanswered() or not member.proved)
        if now_ms < reporter.due_ms and not eager:
            return False
        self._parcels.put(reporter.frame(now_ms, not member.prompt()), self._address, now_ms)
        return True

    def _deliver(self, parcel: "Parcel", sealed: bytes) -> None:
        member, reporter, now_ms = self.member, self._reporter, self._board.now_ms()
        if address_in(parcel.frame) != self._address and self.head:
            self.head.answered(now_ms, parcel, sealed)
            return
        self._parcels.drop(parcel)
        receipt = reporter.receive(now_ms, sealed)
        if receipt and member:
            if not member.proved:
                self._choices, self._route.searches = [], 0
                self._route.search_ms = now_ms + _MOVE_MS * member.retiring()
            member.vouch()
            if not member.prompt() and reporter.due_ms > now_ms + _EARLY_MS:
                reporter.due_ms -= _EARLY_MS
        self._told(receipt)

    def _told(self, receipt: "Receipt | None") -> None:
        self._dequeue(1 if receipt else len(self._queued))
        if self._tell:
            self._tell(self._board.now_ms(), receipt)
