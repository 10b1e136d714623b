"""Fakes of `network`, `socket`, `select` and `_thread`: a Wi-Fi network, and a gateway behind it.

`Wlan` follows ports/esp32/network_wlan.c, and `Cyw43` the Pico W's extmod/network_cyw43.c.
"""

from tests.firmware.boards.chip import Module

IDLE, CONNECTING, GOT_IP, NO_AP_FOUND, WRONG_PASSWORD = 1000, 1001, 1010, 201, 202
LEASED = ("192.168.1.77", "255.255.255.0", "192.168.1.1", "192.168.1.1")
SCAN_MS, JOIN_MS, LEAVE_MS = 2400, 100, 30
FIRST_BSSID, BROADCAST, WEAKEST_DBM = b"first.", "255.255.255.255", -88
MAC = b"\x24\x0a\xc4\x01\x02\x03"
ACK, NAK, EAGAIN, EADDRINUSE = 5, 6, 11, 112


class Wlan:
    PM_NONE = 0

    def __init__(self, chip, gateway):
        self.chip, self.gateway = chip, gateway
        self.ssid, self.password, self.channel, self.dhcp_ms = "home", "password", 11, 700
        self.rssi, self.hidden = -60, False
        self.mesh = []  # its other access points, as (channel, bssid, rssi)
        self.joined = []  # the bssid of each join
        self.scans = 0
        self.impostor = None  # the address of another machine that answers broadcasts
        self.gateway_ip, self.passes_broadcasts, self.broadcasts = "192.168.1.10", True, 0
        self.leased = LEASED
        self.routed = True  # does an address that was not just leased still work?
        self.lease_s = 86_400
        self.renewal = ACK  # what the DHCP server says to a renewal, or None for nothing
        self.renewals = 0
        self.lease_until_ms = 0
        self.unleased_frames = 0  # sent from an address whose lease had run out
        self.answer_ms = lambda: 5  # for the gateway's receipt
        self.joins = []  # (ms that it took, whether it asked for a lease)
        self.starts = self.on_ms = 0
        self.txpower = None
        self._booted = self._stopped_ms = None

    def network(self):
        return Module(
            STA_IF=0, STAT_NO_AP_FOUND=NO_AP_FOUND, STAT_WRONG_PASSWORD=WRONG_PASSWORD, WLAN=self._make
        )

    def threads(self):
        """The only thread is a scan, which blocks without the GIL."""

        def start(function, arguments):
            def run():
                self._in_thread = True
                function(*arguments)
                self._in_thread = False

            self.chip.threads.append((self.chip.now_ms + SCAN_MS, run))

        return Module(start_new_thread=start)

    def scan(self):
        assert self._in_thread, "it would block the node, and its pins' handlers, for seconds"
        if not self.chip.radio_on:
            raise OSError("STA must be active")
        self.scans += 1
        name = b"" if self.hidden else self.ssid.encode()
        ours = [(name, bssid, channel, rssi, 3, False) for channel, bssid, rssi in self._access_points()]
        return ours + [(b"next door", b"theirs", 1, -30, 3, False)]

    def _access_points(self):
        return [(self.channel, FIRST_BSSID, self.rssi)] + self.mesh

    def _found(self):
        """A fast scan ends at the first that fits, whatever its signal. It starts at the channel set."""
        fitting = [each for each in self._access_points() if self._config.get("bssid") in (None, each[1])]
        fitting.sort(key=lambda each: (each[0] != self._config.get("channel"), each[0]))
        return fitting[0] if fitting else (0, b"", -100)

    def _make(self, interface):
        if self._booted != len(self.chip.resets):
            self._booted = len(self.chip.resets)
            self._config, self._fixed, self._began_ms, self._failure, self._pm = {}, None, None, 0, 1
            self._asked_again_ms, self._left_ms, self._in_thread = None, 0, False
        return self

    def active(self, on):
        if on and not self.chip.radio_on:
            self.starts += self.chip.now_ms != self._stopped_ms  # a restart at once is no new attempt
            self._on_since_ms, self.txpower = self.chip.now_ms, 20
        elif self.chip.radio_on and not on:
            self.on_ms += self.chip.now_ms - self._on_since_ms
            self._stopped_ms = self.chip.now_ms
            self._began_ms, self._left_ms = None, 0  # it waits for the event that follows the leaving
        self.chip.radio_on = on

    def config(self, name=None, **options):
        self._need_started()
        if name:
            return {"channel": self._found()[0], "mac": MAC}[name]
        for key, value in options.items():
            if key == "channel":
                if self._is_busy():
                    raise OSError("Wifi Internal Error")
                self._config[key] = value
            elif key == "txpower" and 2 <= value <= 21:
                self.txpower = value
            elif key == "pm":
                self._pm = value
            else:
                raise ValueError("unknown config param")
        return None

    def connect(self, ssid=None, key=None, *, bssid=None):
        self._need_started()
        if self._is_busy():
            raise OSError("Wifi Internal Error")
        if ssid is not None:
            self._config = {"ssid": ssid, "key": key, "bssid": bssid}  # and so the channel is forgotten
        self._began_ms, self._counted = self.chip.now_ms, False
        self._asked_again_ms = None

    def disconnect(self):
        """It only asks ESP-IDF's task to stop."""
        self._need_started()
        self._began_ms, self._left_ms = None, self.chip.now_ms + LEAVE_MS

    def _is_busy(self):
        return self._began_ms is not None or self.chip.now_ms < self._left_ms

    def ifconfig(self, fixed=None):
        if fixed is None:
            if self._asked_again_ms is not None:
                if self.chip.now_ms < self._asked_again_ms + self.dhcp_ms:
                    return ("0.0.0.0",) * 4
                self.joins[-1], self._asked_again_ms = (self.chip.now_ms - self._began_ms, True), None
                self._grant()
            return self._fixed or self.leased
        assert len(fixed) == 4
        if fixed[3] == "0.0.0.0":  # esp_netif_set_dns_info refuses it
            raise RuntimeError("Wifi Unknown Error 0x5001")
        self._fixed = tuple(fixed)
        return None

    def ipconfig(self, *, dhcp4):
        """While joined, it takes the address away at once, but `isconnected()` stays true."""
        assert dhcp4
        if self._fixed and self._began_ms is not None and self._counted:
            self._asked_again_ms = self.chip.now_ms
        self._fixed = None

    def isconnected(self):
        return self.status() == GOT_IP

    def status(self, name=None):
        elapsed_ms = -1 if self._began_ms is None else self.chip.now_ms - self._began_ms
        channel, bssid, rssi = self._found()
        found_ms = JOIN_MS + (0 if self._config.get("channel") == channel else SCAN_MS * channel // 13)
        failure = NO_AP_FOUND if self._config.get("ssid") != self.ssid or rssi < WEAKEST_DBM else 0
        failure = failure or (WRONG_PASSWORD if self._config["key"] != self.password else 0)
        if name:
            if failure or elapsed_ms < found_ms:
                raise OSError("Wifi Not Connected")
            return rssi
        if failure and elapsed_ms >= SCAN_MS:
            self._failure = failure  # only getting an address clears it
        has_address = self._fixed or self._asked_again_ms is not None
        if not failure and elapsed_ms >= found_ms + (0 if has_address else self.dhcp_ms):
            if not self._counted:
                self.joins.append((elapsed_ms, not self._fixed))
                self.joined.append(bssid)
                if not self._fixed:
                    self._grant()
            self._failure, self._counted = 0, True
            return GOT_IP
        return self._failure or (IDLE if elapsed_ms < 0 else CONNECTING)

    def _need_started(self):
        if not self.chip.radio_on:
            raise OSError("Wifi Not Started")

    def _grant(self):
        self.lease_until_ms = self.chip.now_ms + 1000 * self.lease_s

    def _renew(self, request):
        """Answers a DHCPREQUEST in the REBINDING state of RFC 2131."""
        own = bytes(int(byte) for byte in self.leased[0].split("."))
        assert len(request) >= 300
        assert (request[:4], request[12:16], request[28:34]) == (b"\x01\x01\x06\x00", own, MAC)
        assert request[236:253] == b"c\x82Sc" + bytes((53, 1, 3, 61, 7, 1)) + MAC + b"\xff"
        self.renewals += 1
        if not self.renewal:
            return None
        options = bytes((53, 1, self.renewal, 0, 54, 4, 192, 168, 1, 1))
        if self.renewal == ACK:
            self._grant()
            options += bytes((51, 4)) + self.lease_s.to_bytes(4, "big")
        given = own if self.renewal == ACK else bytes(4)
        return b"\x02" + request[1:16] + given + request[20:240] + options + b"\xff"

    def sockets(self):
        sockets = []

        def make(*_):
            inbox, bound, options = [], [], {}  # the inbox holds (when it arrives, datagram, sender)

            def bind(address):
                if not self._fixed:  # ESP-IDF's own client has the port
                    raise OSError(EADDRINUSE, "")
                bound.append(address[1])

            def sendto(data, address):
                if not self.isconnected():
                    raise OSError(113, "")
                host, port = address
                assert host != BROADCAST or options[0xFFF, 0x20]
                if (host, port) == (BROADCAST, 67):
                    assert bound == [68]
                    answer, delay_ms = self._renew(data), 30
                else:
                    assert port == 47800
                    self.broadcasts += host == BROADCAST
                    self.unleased_frames += self.chip.now_ms >= self.lease_until_ms
                    arrives = host == self.gateway_ip or (host == BROADCAST and self.passes_broadcasts)
                    answer = arrives and (self.routed or not self._fixed) and self.gateway.hear(data)
                    delay_ms = 300 if self._pm else self.answer_ms()
                    if host == BROADCAST and self.impostor:
                        inbox.append((self.chip.now_ms + 1, b"\x10" * 20, (self.impostor, port)))
                if answer:
                    inbox.append((self.chip.now_ms + delay_ms, answer, (self.gateway_ip, port)))

            def recvfrom(size):
                if not inbox or inbox[0][0] > self.chip.now_ms:
                    raise OSError(EAGAIN, "")
                _, data, sender = inbox.pop(0)
                return data[:size], sender

            socket = Module(inbox=inbox, bind=bind, sendto=sendto, recvfrom=recvfrom, close=inbox.clear)
            socket.recv, socket.setblocking = lambda size: recvfrom(size)[0], lambda _: None
            socket.setsockopt = lambda level, name, value: options.update({(level, name): value})
            return socket

        def poll(timeout_ms):
            inbox = sockets[-1].inbox
            wait_ms = max(inbox[0][0] - self.chip.now_ms, 0) if inbox else timeout_ms + 1
            self.chip.run(min(timeout_ms, wait_ms), "awake")
            return [True] * (wait_ms <= timeout_ms)

        socket = Module(AF_INET=2, SOCK_DGRAM=2, SOL_SOCKET=0xFFF, SO_BROADCAST=0x20, socket=make)
        socket.getaddrinfo = lambda host, port, family, kind: [(family, kind, 0, host, (host, port))]
        poller = Module(register=lambda each, _: sockets.append(each), unregister=sockets.remove, poll=poll)
        return socket, Module(POLLIN=1, poll=lambda: poller)


class Cyw43(Wlan):
    """It has only what the Pico W has, and lwIP's DHCP client runs for as long as it is joined."""

    PM_NONE = 0x10
    _DOWN, _JOINING, _UP, _NO_NETWORK, _BAD_PASSWORD = 0, 1, 3, -2, -3

    def active(self, on):
        if on and not self.chip.radio_on:
            self.chip.run(1500, "awake")  # its firmware is loaded
            self._pm = 1
        super().active(on)

    def config(self, **options):
        assert set(options) <= {"pm", "txpower"}, "`channel` is an access point's setting here"
        assert type(options.get("txpower", 0)) is int
        if options.pop("pm", None) == self.PM_NONE:
            self._pm = 0
        super().config(**options)

    def connect(self, ssid, key=None):
        self._began_ms, self._left_ms, self._failure = None, 0, 0
        super().connect(ssid, key)

    def isconnected(self):
        return self.status() == self._UP

    def status(self):
        """Unlike an ESP32, it does not try again after a failure."""
        if not self.chip.radio_on:
            return self._DOWN
        if self._failure:
            return self._NO_NETWORK if self._failure == NO_AP_FOUND else self._BAD_PASSWORD
        status = super().status()
        if status == GOT_IP and not self._fixed:
            self._grant()
        return {GOT_IP: self._UP, IDLE: self._DOWN}.get(status, self._JOINING)
