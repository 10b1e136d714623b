"""Node-RED's flow for the job, with everything that we found to make it faster. It stores nothing."""

import json
from pathlib import Path

_SETTINGS = """
// Its nodes have no settings for these two, so it gets here what Hushmote has: a large buffer, and no Nagle.
const dgram = require("dgram"), net = require("net");
const createSocket = dgram.createSocket, createConnection = net.createConnection;
dgram.createSocket = (options) => createSocket({ ...options, recvBufferSize: 4 << 20 });
net.createConnection = (...given) => createConnection(...given).setNoDelay(true);

module.exports = {
    flowFile: "flows.json",
    httpAdminRoot: false,
    httpNodeRoot: false,
    runtimeSyncDelivery: true,
    credentialSecret: false,
    telemetry: { enabled: false },
    externalModules: { autoInstall: false, palette: { allowInstall: false } },
    logging: { console: { level: "info", metrics: false, audit: false } },
};
"""

_SPLIT = """
const fields = JSON.parse(msg.payload), time = new Date().toISOString(), messages = [];
for (const channel in fields.values) {
    const payload = `{"value":${fields.values[channel]},"time":"${time}"}`;
    messages.push({ topic: `hushmote/live/${fields.node}/${channel}`, payload });
}
return [messages];
"""

READY = "Connected to broker"


def command(folder: Path, mqtt_port: int, udp_port: int) -> list[str]:
    broker = {"broker": "127.0.0.1", "port": mqtt_port, "protocolVersion": 4, "cleansession": True}
    listening = {"port": udp_port, "ipv": "udp4", "multicast": "false", "datatype": "utf8"}
    flow = [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", **broker},
        {"id": "in", "z": "tab", "type": "udp in", **listening, "wires": [["split"]]},
        {"id": "split", "z": "tab", "type": "function", "func": _SPLIT, "outputs": 1, "wires": [["out"]]},
        {
            "id": "out",
            "z": "tab",
            "type": "mqtt out",
            "qos": "1",
            "retain": "true",
            "broker": "broker",
            "wires": [],
        },
    ]
    (folder / "flows.json").write_text(json.dumps(flow))
    (folder / "settings.js").write_text(_SETTINGS)
    return ["node-red", "--userDir", str(folder), "--settings", str(folder / "settings.js")]
