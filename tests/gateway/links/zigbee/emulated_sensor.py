"""A battery Zigbee sensor, in the bytes of the Zigbee Cluster Library. It owes nothing to zigpy."""

import struct

from tests.firmware.radios.xbee_module import Station

HOME_AUTOMATION, BASIC, POWER, TEMPERATURE, HUMIDITY, ZONE = 0x0104, 0, 1, 0x0402, 0x0405, 0x0500
TYPES = {"u8": (0x20, "B"), "u16": (0x21, "H"), "i16": (0x29, "h"), "float": (0x39, "f")}
TYPES |= {"map8": (0x18, "B"), "map16": (0x19, "H"), "enum16": (0x31, "H")}


def typed(kind, value):
    if kind == "text":
        return bytes([0x42, len(value)]) + value
    return struct.pack("<B" + TYPES[kind][1], TYPES[kind][0], value)


class EmulatedSensor(Station):
    """`clusters` has (type, value) by cluster and attribute. It reports only what it was set up to."""

    def __init__(self, air, ieee, model, clusters):
        super().__init__(air, ieee)
        self.clusters = {BASIC: {4: ("text", b"Acme"), 5: ("text", model)}} | clusters
        self.patience = None  # how many requests it hears before it dozes off, each time it wakes
        self.ignores = lambda cluster, command: False
        self.delay_ms = 0  # until its next poll
        self.sequence = 0
        self.reset()

    def reset(self):
        self.nwk = self.network = self.alerts = None
        self.bound, self.reporting, self.enrolled, self.waiting = set(), {}, False, []
        self.left = self.patience

    def tick(self):
        for coordinator in self.air.coordinators():
            if self.nwk is None and coordinator.is_open():
                self.left = self.patience
                self.join(coordinator)
        while self.waiting and self.waiting[0][0] <= self.air.now_ms:
            self.answer(*self.waiting.pop(0)[1:])

    def measure(self, cluster, value, attribute=0, unasked=False):
        """Gives the message that it sent, if any."""
        kind = self.clusters[cluster][attribute][0]
        self.clusters[cluster][attribute] = kind, value
        if cluster == ZONE and self.enrolled and self.alerts == self.air.coordinators()[0].ieee:
            return self.speak(ZONE, 0x19, 0, struct.pack("<HBBH", value, 0, 0, 0))
        if unasked or (cluster in self.bound and (cluster, attribute) in self.reporting):
            return self.speak(cluster, 0x18, 0x0A, struct.pack("<H", attribute) + typed(kind, value))
        return None

    def speak(self, cluster, control, command, body):
        self.sequence, self.left = (self.sequence + 1) % 256, self.patience
        message = (1, 1, cluster, HOME_AUTOMATION), bytes([control, self.sequence, command]) + body
        self.send(*message)
        return message

    def hear(self, sender, address, payload):
        if self.left != 0:  # or else its parent takes the request, and drops it later
            self.left = self.left and self.left - 1
            self.waiting.append((self.air.now_ms + self.delay_ms, address, payload))
        return True

    def answer(self, address, request):
        _, endpoint, cluster, _ = address
        if endpoint == 0 and cluster == 0x21:
            self.bound.add(struct.unpack_from("<H", request, 10)[0])
            self.send((0, 0, 0x8021, 0), request[:1] + b"\0")
        elif endpoint == 0:
            self.describe(cluster, request, {1: (HOME_AUTOMATION, list(self.clusters))})
        elif request[0] & 1:
            self.enrolled |= cluster == ZONE and request[2:4] == b"\0\0" and self.alerts is not None
        elif not self.ignores(cluster, request[2]) and (
            body := self.general(cluster, request[2], request[3:])
        ):
            self.send((1, 1, cluster, HOME_AUTOMATION), bytes([0x18, request[1]]) + body)

    def general(self, cluster, command, body):
        attributes = self.clusters[cluster]
        if command == 0:
            return b"\1" + b"".join(
                struct.pack("<H", each)
                + (b"\0" + typed(*attributes[each]) if each in attributes else b"\x86")
                for (each,) in struct.iter_unpack("<H", body)
            )
        if command == 2 and cluster == ZONE and body[:3] == b"\x10\0\xf0":
            self.alerts = int.from_bytes(body[3:], "little")
            return b"\4\0"
        if command == 6:
            _, attribute, kind, least_s, most_s = struct.unpack_from("<BHBHH", body)
            if attribute not in attributes or kind != TYPES[attributes[attribute][0]][0]:
                return b"\7\x86" + body[:3]
            analogue = not attributes[attribute][0].startswith("map")
            change = struct.unpack("<" + TYPES[attributes[attribute][0]][1] * analogue, body[8:])
            self.reporting[cluster, attribute] = (least_s, most_s, *change)
            return b"\7\0"
        return None


def thermometer(air, ieee=0x00158D0001020304, model=b"TH1"):
    clusters = {TEMPERATURE: {0: ("i16", 2150)}, HUMIDITY: {0: ("u16", 4800)}, POWER: {0x21: ("u8", 181)}}
    return EmulatedSensor(air, ieee, model, clusters)


def door(air, ieee=0x00158D000A0B0C0D):
    return EmulatedSensor(air, ieee, b"Door", {ZONE: {1: ("enum16", 0x15), 2: ("map16", 0)}})
