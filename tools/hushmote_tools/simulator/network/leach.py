"""Classic LEACH, as a baseline: equal chances of election, a new cluster each round, and every node in one.

It is given what its paper assumes and no real network has: clocks that agree for nothing, and no
collisions. So it needs no timeline, and goes cycle by cycle. Links lose packets as for the rest.
"""

from collections.abc import Callable
from random import Random

from hushmote_node.core.cluster import packets
from hushmote_node.core.cluster.election import ROUND_MS, Election
from hushmote_tools.simulator.network.gateway import Gateway
from hushmote_tools.simulator.network.links import Links
from hushmote_tools.simulator.network.mote import Mote
from hushmote_tools.simulator.network.profiles import GATEWAY_MS, LISTENING, SENDING
from hushmote_tools.simulator.network.scenario import DRAIN_H, Scenario

EPOCH = 10  # a tenth of the nodes are heads

_TRIES = 4  # for each hop, as in IEEE 802.15.4; more if the chip makes more
_CONTROL_BYTES = 6  # of an advertisement, a join or an acknowledgement


class Leach:
    """Without a gateway it is LEACH as published: bare readings, sent once and never acknowledged."""

    def __init__(
        self, scenario: Scenario, links: Links, motes: list[Mote], gateway: Gateway | None, every_sample: bool
    ) -> None:
        self._scenario = scenario
        self._profile = scenario.profile
        self._motes = motes
        self._gateway = gateway
        self._reporters = gateway.reporters(every_sample) if gateway else []
        self._chance = Random(f"{scenario.seed} leach")
        self._elections = [Election(EPOCH, self._chance.getrandbits(16)) for _ in motes]
        self._tries = max(_TRIES, self._profile.tries) if gateway else 1
        self._awake: set[int] = set()
        self.delivered = [0] * len(motes)  # of bare readings

        first = len(scenario.bridges)
        self._quality: list[list[float]] = links.quality[first:, first:].tolist()
        self._links, self._connected = links, links.connected(range(first))[first:]
        self._clusters: dict[int, list[int]] = {}  # a node that has no head is one, with no members

    def run(self, progress: Callable[[float], None]) -> None:
        scenario, period_ms = self._scenario, self._scenario.config.period_s * 1000
        last_ms = scenario.end_ms + (DRAIN_H * 3_600_000 if self._gateway else 0)
        for now_ms in range(0, int(last_ms), period_ms):
            if now_ms >= scenario.end_ms and all(
                mote.finished or not connected
                for mote, connected in zip(self._motes, self._connected, strict=True)
            ):
                break
            self._awake.clear()
            self._sample(now_ms)
            if now_ms >= self._elections[0].due_ms:
                self._set_up(now_ms)
                progress(min(now_ms / scenario.end_ms, 1))
            for head, members in self._clusters.items():
                self._cycle(now_ms, head, members)
        if self._gateway:
            self._gateway.catch_up(now_ms)

    def _sample(self, now_ms: int) -> None:
        for index, mote in enumerate(self._motes):
            mote.board.sleep_until(now_ms, lambda tight: [])
            values = mote.read(None)
            if self._reporters:
                self._reporters[index].sample(now_ms, values)
                if not mote.running():
                    mote.wind_up(self._reporters[index])

    def _set_up(self, now_ms: int) -> None:
        """Heads advertise. Each other node joins the best that it heard, and is sent the schedule."""
        heads = [index for index, election in enumerate(self._elections) if election.draw(now_ms, 100)]
        self._clusters = {head: [] for head in heads}
        for head in heads:
            self._elections[head].served(now_ms)
            self._send(head, _CONTROL_BYTES)
            self._motes[head].head_ms += ROUND_MS * self._motes[head].running()
        for index in range(len(self._motes)):
            if index in heads:
                continue
            self._listen(index, len(heads) * self._profile.air_ms(_CONTROL_BYTES))
            heard = [head for head in heads if self._chance.random() < self._quality[head][index]]
            best = max(heard, key=lambda head: self._quality[head][index], default=None)
            if best is None:
                self._clusters[index] = []
            else:
                self._clusters[best].append(index)
                self._send(index, _CONTROL_BYTES)
                self._listen(best, self._profile.air_ms(_CONTROL_BYTES))
            if self._motes[index].running():
                self._motes[index].via = "" if best is None else self._motes[best].place.name
        for head in heads:
            self._motes[head].via = ""
            self._send(head, size := _CONTROL_BYTES + 2 * len(self._clusters[head]))
            for member in self._clusters[head]:
                self._listen(member, self._profile.air_ms(size))

    def _cycle(self, now_ms: int, head: int, members: list[int]) -> None:
        gathered = {}
        for index in [head, *members]:
            packet = self._packet(now_ms, index)
            if packet and (index == head or self._hop(index, head, len(packet) + _CONTROL_BYTES)):
                gathered[index] = packet
            elif not packet and index != head:  # the head listens until it is sure that the slot is empty
                self._listen(head, self._profile.air_ms(0))
        while bundle := packets.fitting(list(gathered.values()), self._profile.packet_size):
            senders = [index for index, packet in gathered.items() if any(packet is each for each in bundle)]
            answers = self._uplink(now_ms, head, senders, bundle)
            for index in senders:
                del gathered[index]
                receipt = answers.get(index)
                if receipt and (index == head or self._hop(head, index, len(receipt) + _CONTROL_BYTES)):
                    self._reporters[index].receive(now_ms, receipt)

    def _packet(self, now_ms: int, index: int) -> bytes | None:
        if not self._reporters:
            # An address, and the readings.
            return bytes(bytearray(2 + 2 * len(self._scenario.config.channels)))
        reporter = self._reporters[index]
        return reporter.frame(now_ms) if reporter.due_ms <= now_ms else None

    def _hop(self, sender: int, receiver: int, size: int) -> bool:
        """The receiver listens until it has the packet, and acknowledges each copy that it hears."""
        profile, draw, arrived = self._profile, self._chance.random, False
        for _ in range(self._tries):
            self._send(sender, size)
            heard = draw() < self._quality[sender][receiver]
            if heard or not arrived:
                self._listen(receiver, profile.air_ms(size))
            arrived |= heard
            if self._gateway:
                self._listen(sender, profile.air_ms(0))
                if heard:
                    self._send(receiver, 0)
                    if draw() < self._quality[receiver][sender]:
                        break
        return arrived

    def _uplink(self, now_ms: int, head: int, senders: list[int], bundle: list[bytes]) -> dict[int, bytes]:
        """Gives the receipts that reached the head."""
        scenario, draw, place = self._scenario, self._chance.random, len(self._scenario.bridges) + head
        alive = [at for at, bridge in enumerate(scenario.bridges) if bridge.dies_ms > now_ms]
        quality = self._links.quality.item
        up, down = max(((quality(place, at), quality(at, place)) for at in alive), default=(0, 0))
        receipts: dict[int, bytes] | None = None
        for _ in range(self._tries):
            self._send(head, packets.HEADER_SIZE + sum(map(len, bundle)))
            heard = draw() < up
            if not self._gateway:
                for index in senders:
                    self.delivered[index] += heard
                return {}
            if heard and receipts is None:
                at_ms = now_ms + self._profile.sense_ms + 1
                answers = zip(senders, (self._gateway.hear(frame, at_ms) for frame in bundle), strict=True)
                receipts = {index: receipt for index, receipt in answers if receipt}
                self._listen(head, GATEWAY_MS)
            else:
                self._listen(head, self._profile.air_ms(0) if self._profile.tries > 1 else GATEWAY_MS)
            if heard and receipts is not None and draw() < down:
                self._listen(
                    head, self._profile.air_ms(packets.HEADER_SIZE + sum(map(len, receipts.values())))
                )
                return receipts
        return {}

    def _send(self, index: int, size: int) -> None:
        self._motes[index].packets += self._motes[index].running()
        self._charge(index, SENDING, self._profile.air_ms(size) * self._profile.send_ma)

    def _listen(self, index: int, duration_ms: float) -> None:
        self._charge(index, LISTENING, duration_ms * self._profile.listen_ma)

    def _charge(self, index: int, state: int, charge_uc: float) -> None:
        """A radio is started once in a cycle, and waiting between its packets is free."""
        board = self._motes[index].board
        if index not in self._awake:
            self._awake.add(index)
            board.charge(SENDING, self._profile.radio_start_ms * self._profile.listen_ma / 1000)
        board.charge(state, charge_uc / 1000)
