"""Fakes of `network`, `socket` and `select`, after ports/esp32: one access point, and a gateway behind it."""

from tests.firmware.boards.chip import Module

IDLE, CONNECTING, GOT_IP, NO_AP_FOUND, WRONG_PASSWORD = 1000, 1001, 1010, 201, 202
LEASED = ("192.168.1.77", "255.255.255.0", "192.168.1.1", "192.168.1.1")
SCAN_MS, JOIN_MS = 2400, 100


class Wlan:
    PM_NONE = 0

    def __init__(self, chip, gateway):
        self.chip, self.gateway = chip, gateway
        self.ssid, self.password, self.channel, self.dhcp_ms = "home", "password", 11, 700
        self.leased = LEASED
        self.routed = True  # does an address that was not just leased still work?
        self.joins = []  # (ms that it took, whether it asked for a lease)
        self.starts = self.on_ms = 0
        self.txpower = None
        self._booted = None

    def network(self):
        return Module(
            STA_IF=0, STAT_NO_AP_FOUND=NO_AP_FOUND, STAT_WRONG_PASSWORD=WRONG_PASSWORD, WLAN=self._make
        )

    def _make(self, interface):
        if self._booted != len(self.chip.resets):
            self._booted = len(self.chip.resets)
            self._config, self._fixed, self._began_ms, self._failure, self._pm = {}, None, None, 0, 1
        return self

    def active(self, on):
        if on and not self.chip.radio_on:
            self.starts, self._on_since_ms, self.txpower = self.starts + 1, self.chip.now_ms, 20
        elif self.chip.radio_on and not on:
            self.on_ms += self.chip.now_ms - self._on_since_ms
            self._began_ms = None
        self.chip.radio_on = on

    def config(self, name=None, **options):
        self._need_started()
        if name:
            assert name == "channel"
            return self.channel
        for key, value in options.items():
            if key == "channel":
                if self._began_ms is not None:
                    raise OSError("Wifi Internal Error")
                self._config[key] = value
            elif key == "txpower" and 2 <= value <= 21:
                self.txpower = value
            elif key == "pm":
                self._pm = value
            else:
                raise ValueError("unknown config param")
        return None

    def connect(self, ssid=None, key=None):
        self._need_started()
        if self._began_ms is not None:
            raise OSError("Wifi Internal Error")
        if ssid is not None:
            self._config = {"ssid": ssid, "key": key}  # and so the channel is forgotten
        self._began_ms, self._counted = self.chip.now_ms, False

    def disconnect(self):
        self._need_started()
        self._began_ms = None

    def ifconfig(self, fixed=None):
        if fixed is None:
            return self._fixed or self.leased
        assert len(fixed) == 4
        if fixed[3] == "0.0.0.0":  # esp_netif_set_dns_info refuses it
            raise RuntimeError("Wifi Unknown Error 0x5001")
        self._fixed = tuple(fixed)
        return None

    def ipconfig(self, *, dhcp4):
        assert dhcp4
        self._fixed = None

    def isconnected(self):
        return self.status() == GOT_IP

    def status(self, name=None):
        elapsed_ms = -1 if self._began_ms is None else self.chip.now_ms - self._began_ms
        found_ms = JOIN_MS + (
            0 if self._config.get("channel") == self.channel else SCAN_MS * self.channel // 13
        )
        failure = NO_AP_FOUND if self._config.get("ssid") != self.ssid else 0
        failure = failure or (WRONG_PASSWORD if self._config["key"] != self.password else 0)
        if name:
            if failure or elapsed_ms < found_ms:
                raise OSError("Wifi Not Connected")
            return -60
        if failure and elapsed_ms >= SCAN_MS:
            self._failure = failure  # only getting an address clears it
        if not failure and elapsed_ms >= found_ms + (0 if self._fixed else self.dhcp_ms):
            if not self._counted:
                self.joins.append((elapsed_ms, not self._fixed))
            self._failure, self._counted = 0, True
            return GOT_IP
        return self._failure or (IDLE if elapsed_ms < 0 else CONNECTING)

    def _need_started(self):
        if not self.chip.radio_on:
            raise OSError("Wifi Not Started")

    def sockets(self):
        inbox = []

        def sendto(frame, address):
            assert address == ("192.168.1.10", 47800)
            if not self.isconnected():
                raise OSError(113, "")
            receipt = (self.routed or not self._fixed) and self.gateway.hear(frame)
            if receipt:
                inbox.append(receipt)

        def poll(timeout_ms):
            self.chip.run(min(timeout_ms, (300 if self._pm else 5) if inbox else timeout_ms), "awake")
            return inbox[:1] if not self._pm or timeout_ms >= 300 else []

        socket = Module(
            AF_INET=2,
            SOCK_DGRAM=2,
            getaddrinfo=lambda host, port, family, kind: [(family, kind, 0, host, (host, port))],
            socket=lambda *_: Module(sendto=sendto, recv=lambda size: inbox.pop(0), close=inbox.clear),
        )
        poller = Module(register=lambda *_: None, unregister=lambda _: None, poll=poll)
        return socket, Module(POLLIN=1, poll=lambda: poller)
