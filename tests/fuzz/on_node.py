"""What a node or a bridge makes of its input, in the Python that both interpreters have.

Each target takes bytes, and says whether it took them for sound. None may raise.
"""

from hushmote_node.boards import retained
from hushmote_node.core import bridging, notes, snapshot
from hushmote_node.core.cluster import packets
from hushmote_node.core.download import next_piece
from hushmote_node.core.frame import SETTINGS_PIECE, SETTINGS_PROGRESS
from hushmote_node.core.limits import encode_limit
from hushmote_node.core.receipt import Receipt
from hushmote_node.core.sealing import fingerprint
from hushmote_node.core.settings import Settings
from hushmote_node.core.wire import pack
from hushmote_node.error_log import ERRORS, ErrorLog
from hushmote_node.radios import uart, xbee_frames
from tests.firmware.cluster.neighbours import HOUR, MINUTE, Place, frame_of, receipt_of
from tests.firmware.rig import Flash, Gateway, provisioned, reporter_on, thermometer

BODY = bytes(range(100, 230))


def stream(decoder, encoded, decode=lambda found: found):
    """Whatever came before, the next sound message is heard, and nothing is misread."""

    def take(data):
        reading = decoder()
        heard = [decode(each) for piece in (data[:7], data[7:], encoded) for each in reading.feed(piece)]
        assert heard[-1] == BODY
        return heard.count(BODY) > 1

    return [encoded], take


def receipts():
    watched = thermometer()
    watched.limits = encode_limit((1, 2500, 2400, 2))
    settings, found = Settings(8, 60, 600, 0, [watched]).encode(), []
    for kind, body in ((SETTINGS_PIECE, next_piece(settings, None, 100)), (SETTINGS_PROGRESS, pack(7, 0))):
        receipt = Receipt(1_800_000_000, 1, 2)
        receipt.put_marks(1, 1)
        receipt.sections[kind] = body
        found.append(receipt.encode())
    return found


def take_receipt(body):
    """It is sealed with the right key. The node must go on, now and after a power cut."""
    memory, gateway = provisioned(), Gateway()
    reporter = reporter_on(memory)
    reporter.sample(0, [2000])
    reporter.spill()
    sealed = gateway.seal.seal_receipt(fingerprint(reporter.frame(0)), bytes(8), body)
    taken = reporter.receive(0, sealed)
    for _ in range(2):
        now_ms = reporter.next_sample_ms()
        reporter.sample(now_ms, [2600])
        assert reporter.receive(now_ms, gateway.answer(reporter.frame(now_ms)))
        reporter = reporter_on(memory)
    return taken


class Stranger:
    """Says one packet every so often, and in answer to all that it hears."""

    def __init__(self, packet):
        self.packet, self.answers = packet, 0

    def hear(self, now_ms, packet):
        self.answers += packet[0] >= packets.STATUS
        return [self.packet]

    def next(self, now_ms):
        return now_ms + 300, self.packet


def take_cluster_packet(packet):
    """A head and a member keep hearing it, and the frames of both still arrive."""
    head, member, stranger = Place(mains=True), Place(), Stranger(packet)
    head.radio.in_reach = True
    member.add_head(1, prompt=True)
    for place in (head, member):
        place.radio.neighbours.insert(0, stranger)
        while not place.radio.frames:
            assert place.board.now_ms() < 2 * HOUR
            place.run(MINUTE // 10)
    return stranger.answers


def take_snapshot(data):
    found = retained.read(lambda: data)[2]
    assert found in (b"", SNAPSHOT)
    return found and snapshot.thaw(found)


def take_error_log(data):
    memory = Flash({ERRORS: data})
    ErrorLog(memory).piece(None, 20)
    return ErrorLog(memory).add(notes.FAULT, 1, 5, "air: absent")


SNAPSHOT, RTC, LOG = snapshot.freeze(reporter_on(provisioned()).save()), [], Flash()
retained.write(RTC.append, retained.ASLEEP, 0, SNAPSHOT)
for text in ("air: checksum", "air: absent"):
    ErrorLog(LOG).add(notes.FAULT, 1, 0, text)

# name: (sound inputs, what takes one)
TARGETS = {
    "bridge lines": stream(
        bridging.Lines,
        bridging.encode_line(bridging.FRAME, BODY),
        lambda line: (bridging.decode_line(line) or (0, None))[1],
    ),
    "XBee frames": stream(xbee_frames.Decoder, xbee_frames.encode(BODY)),
    "UART frames": stream(uart.Decoder, uart.encode(BODY)),
    "receipts": (receipts(), take_receipt),
    "cluster packets": (
        [packets.from_member(kind, 9, 50, frame_of(50)) for kind in (packets.CALL, packets.DATA)]
        + [
            packets.from_member(packets.POLL, 9, 50, b"\x002\x00"),
            packets.from_head(packets.BEACON, 0, 2, 99, b"\x05"),
            packets.from_head(packets.STATUS, 3, 9, 99, b"\x01\x01"),
            packets.from_head(packets.RECEIPT, 3, 9, 99, receipt_of(9)),
            packets.bundle(packets.ANSWERS, 9, 1, 15, [receipt_of(50)]),
        ],
        take_cluster_packet,
    ),
    "snapshots": (RTC, take_snapshot),
    "error logs": ([LOG.files[ERRORS]], take_error_log),
}
