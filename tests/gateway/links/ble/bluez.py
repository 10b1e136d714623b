"""A mock BlueZ on a private D-Bus, for real bleak. It behaves as bluetoothd 5.82's source says.

It keeps a device's last service data, and signals it only when it changes. It signals RSSI with each
advertisement, and drops it when a scan stops. It allows a client one scan. It hangs up only two
seconds after it is told to, and keeps every device that it was asked to connect to until that is removed.
"""

import asyncio
import subprocess
import threading
from contextlib import suppress
from uuid import UUID

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from tests.conftest import provided

ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
HCI0 = "/org/bluez/hci0"
OBJECTS = "org.freedesktop.DBus.ObjectManager"
FLAGS = {0x04: "write-without-response", 0x10: "notify"}

BUS_CONFIG = """<busconfig><listen>unix:path={}</listen><auth>EXTERNAL</auth><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


class Refusal(Exception):
    pass


class Peripheral:
    """A device in range. Subclasses say what it does in `hear`, and act through `air`."""

    def __init__(self, bluez, address, mtu=517):
        self.bluez, self.address, self.mtu = bluez, address, mtu
        self.path = f"{HCI0}/dev_{address.replace(':', '_')}"
        self.stream = f"{self.path}/service000e/char000f"
        self.advertisement = None
        self.connecting = None
        self.connected = self.subscribed = False
        self.attempts = 0  # to connect to it
        bluez.peripherals[self.path] = self

    def hear(self, kind, data):
        pass

    def air(self, kind, data=b""):
        self.bluez.loop.call_soon_threadsafe(self.bluez.on_air, self, kind, data)


class Bluez:
    def __init__(self, folder):
        (folder / "bus.conf").write_text(BUS_CONFIG.format(folder / "bus"))
        self.address = f"unix:path={folder / 'bus'}"
        command = [provided("dbus-daemon"), f"--config-file={folder}/bus.conf", "--nofork", "--print-address"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._daemon.stdout.readline()
        self.peripherals, self.objects, self._calls = {}, {}, set()
        self.scanners, self.scans, self.most_connections = set(), 0, 0
        self.kept, self.disconnect_s = set(), 2
        self.deaf = False  # until the next scan starts
        self.thawed = asyncio.Event()  # while it is clear, a scan neither starts nor stops
        self.thawed.set()
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.do(self.start)
        self.do(self._spawn, self._repeat_advertisements())

    def do(self, function, *arguments):
        """Calls a function on BlueZ's own thread."""

        async def call():
            result = function(*arguments)
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(call(), self.loop).result(60)

    def close(self):
        async def cancel():
            self.bus.disconnect()
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self.do(cancel)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        self._daemon.kill()
        self._daemon.communicate()

    async def start(self):
        self.bus = await MessageBus(bus_address=self.address).connect()
        self.bus.add_message_handler(self._on_message)
        await self.bus.request_name("org.bluez")
        self.plug_in()

    def crash(self):
        """Says no goodbyes."""
        self.bus.disconnect()
        self.objects, self.scanners = {}, set()

    def plug_in(self):
        self._add(HCI0, ADAPTER, Powered=Variant("b", True), Roles=Variant("as", ["central"]))

    def unplug(self):
        self._drop_everything()
        for path in sorted(self.objects, reverse=True):
            self._signal("/", OBJECTS, "InterfacesRemoved", "oas", path, list(self.objects.pop(path)))

    def power(self, on):
        self._drop_everything()
        self._change(HCI0, Powered=Variant("b", on))

    def remember(self, peripheral, service_data):
        """Mentions a device without having heard it."""
        self._sight(peripheral, service_data, {})

    async def clients(self):
        name = "org.freedesktop.DBus"
        (names,) = (await self.bus.call(Message(name, "/", name, "ListNames"))).body
        return sum(each.startswith(":") for each in names) - 1

    def on_air(self, peripheral, kind, data):
        if kind == "advertise":
            peripheral.advertisement = data
            self._receive_advertisement(peripheral)
        elif kind == "silent":
            peripheral.advertisement = None
        elif kind == "connected" and peripheral.connecting and not peripheral.connecting.done():
            self._connected(peripheral, data)
        elif kind in ("connected", "disconnect"):
            self._disconnect(peripheral)
        elif kind == "notify" and peripheral.subscribed:
            self._change(peripheral.stream, Value=Variant("ay", data))

    async def _repeat_advertisements(self):
        while True:
            await asyncio.sleep(0.1)
            for peripheral in list(self.peripherals.values()):
                self._receive_advertisement(peripheral)

    def _receive_advertisement(self, peripheral):
        data, service_data = peripheral.advertisement, {}
        if data and peripheral.connecting:
            peripheral.hear("connect", peripheral.mtu.to_bytes(2, "little"))
        if not (data and self.scanners) or self.deaf:
            return
        while data:
            kind, body, data = data[1], data[2 : 1 + data[0]], data[1 + data[0] :]
            if kind == 0x16:
                service_data[f"0000{body[1::-1].hex()}-0000-1000-8000-00805f9b34fb"] = body[2:]
            elif kind == 0x21:
                service_data[str(UUID(bytes=body[15::-1]))] = body[16:]
        self._sight(peripheral, service_data, {"RSSI": Variant("n", -60)})

    def _sight(self, peripheral, service_data, changed):
        value = Variant("a{sv}", {uuid: Variant("ay", data) for uuid, data in service_data.items()})
        if peripheral.path not in self.objects:
            names = {"Address": peripheral.address, "Alias": peripheral.address.replace(":", "-")}
            changed |= {name: Variant("s", text) for name, text in names.items()}
            changed |= dict.fromkeys(["Connected", "ServicesResolved", "Paired"], Variant("b", False))
            self._add(peripheral.path, DEVICE, Adapter=Variant("o", HCI0), ServiceData=value, **changed)
        elif self.objects[peripheral.path][DEVICE]["ServiceData"] != value:
            self._change(peripheral.path, ServiceData=value, **changed)
        else:
            self._change(peripheral.path, **changed)

    def _connected(self, peripheral, data):
        path, service = peripheral.path, peripheral.stream.rpartition("/")[0]
        peripheral.connected, peripheral.agreed_mtu = True, int.from_bytes(data[:2], "little")
        self.most_connections = max(
            self.most_connections, sum(p.connected for p in self.peripherals.values())
        )
        self._change(path, Connected=Variant("b", True))
        peripheral.connecting.set_result(True)
        uuids = [Variant("s", str(UUID(bytes=data[at : at + 16][::-1]))) for at in (2, 18)]
        flags = Variant("as", [name for bit, name in FLAGS.items() if data[34] & bit])
        if service not in self.objects:
            self._add(service, SERVICE, UUID=uuids[0], Device=Variant("o", path))
            self._add(
                peripheral.stream, CHARACTERISTIC, UUID=uuids[1], Service=Variant("o", service), Flags=flags
            )
        self._change(peripheral.stream, MTU=Variant("q", peripheral.agreed_mtu))
        self._change(path, ServicesResolved=Variant("b", True))

    def _disconnect(self, peripheral):
        peripheral.hear("disconnect", b"")
        if peripheral.connecting and not peripheral.connecting.done():
            peripheral.connecting.set_result(False)
        if peripheral.connected:
            peripheral.connected = peripheral.subscribed = False
            self._change(peripheral.path, ServicesResolved=Variant("b", False))
            self._change(peripheral.path, Connected=Variant("b", False))

    def _drop_everything(self):
        self.scanners.clear()
        for peripheral in list(self.peripherals.values()):
            self._disconnect(peripheral)

    def _on_message(self, message):
        if message.message_type != MessageType.METHOD_CALL:
            return None
        self._spawn(self._answer(message))
        return True

    def _spawn(self, coroutine):
        self._calls.add(task := self.loop.create_task(coroutine))
        task.add_done_callback(self._calls.discard)

    async def _answer(self, message):
        if message.member.endswith("Discovery"):
            await self.thawed.wait()
        if message.member == "GetManagedObjects":
            reply = Message.new_method_return(message, "a{oa{sa{sv}}}", [self.objects])
        elif message.path not in self.objects:
            reply = Message.new_error(message, "org.freedesktop.DBus.Error.UnknownObject", "no such object")
        else:
            try:
                await self._perform(message, self.peripherals.get(message.path[: len(HCI0) + 22]))
                reply = Message.new_method_return(message)
            except Refusal as refusal:
                reply = Message.new_error(message, f"org.bluez.Error.{refusal.args[0]}", refusal.args[1])
        self._send(reply)

    async def _perform(self, message, peripheral):
        if not self.objects[HCI0][ADAPTER]["Powered"].value:
            raise Refusal("NotReady", "Resource Not Ready")
        match message.member:
            case "SetDiscoveryFilter":
                assert "UUIDs" not in message.body[0], "it would hide devices that send only service data"
            case "StartDiscovery":
                if message.sender in self.scanners:
                    raise Refusal("InProgress", "Operation already in progress")
                self.scanners.add(message.sender)
                self.scans, self.deaf = self.scans + 1, False
            case "StopDiscovery":
                if message.sender not in self.scanners:
                    raise Refusal("Failed", "No discovery started")
                self.scanners.remove(message.sender)
                for path, interfaces in self.objects.items():
                    if interfaces.get(DEVICE, {}).pop("RSSI", None):
                        self._change(path, ["RSSI"])
            case "Connect":
                peripheral.attempts += 1
                self.kept.add(peripheral.path)
                peripheral.connecting = self.loop.create_future()
                self._receive_advertisement(peripheral)
                connected, peripheral.connecting = await peripheral.connecting, None
                if not connected:
                    raise Refusal("Failed", "Operation canceled")
            case "Disconnect":
                if peripheral.connected:
                    await asyncio.sleep(self.disconnect_s)
                self._disconnect(peripheral)
            case "RemoveDevice":
                self.kept.discard(message.body[0])
                for path in sorted(self.objects, reverse=True):
                    if path.startswith(message.body[0]):
                        self._signal(
                            "/", OBJECTS, "InterfacesRemoved", "oas", path, list(self.objects.pop(path))
                        )
            case _ if not peripheral.connected:
                raise Refusal("Failed", "Not connected")
            case "StartNotify":
                peripheral.subscribed = True
            case "WriteValue":
                if len(message.body[0]) > peripheral.agreed_mtu - 3:
                    raise Refusal("Failed", "Failed to initiate write")
                peripheral.hear("write", bytes(message.body[0]))

    def _add(self, path, interface, **properties):
        self.objects[path] = {interface: properties}
        self._signal("/", OBJECTS, "InterfacesAdded", "oa{sa{sv}}", path, self.objects[path])

    def _change(self, path, dropped=(), **changed):
        ((interface, properties),) = self.objects[path].items()
        properties.update(changed)
        body = interface, changed, list(dropped)
        self._signal(path, "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", *body)

    def _signal(self, path, interface, member, signature, *body):
        self._send(Message.new_signal(path, interface, member, signature, list(body)))

    def _send(self, message):
        with suppress(OSError):
            if self.bus.connected:
                self.bus.send(message)
