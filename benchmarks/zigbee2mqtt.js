// Runs the real Zigbee2MQTT with no stick: node zigbee2mqtt.js NODE_MODULES
// Only the stick's driver is replaced. Each line of standard input is a ZCL frame that it has received, as JSON.

const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");

const load = createRequire(`${process.argv[2]}/zigbee2mqtt/`);
const { Zcl } = load("zigbee-herdsman");
const { Adapter } = load("zigbee-herdsman/dist/adapter/adapter.js");

class Stick extends Adapter {
  start = async () => "resumed";
  stop = async () => {};
  permitJoin = async () => {};
  supportsBackup = async () => false;
  getCoordinatorIEEE = async () => "0x00124b0000000000";
  getCoordinatorVersion = async () => ({ type: "ZStack3x0", meta: {} });
  getNetworkParameters = async () => ({ panID: 0x1a62, extendedPanID: "0xdddddddddddddddd", channel: 11, nwkUpdateID: 0 });
  sendZdo = this.asleep;
  sendZclFrameToEndpoint = this.asleep;

  async asleep() {
    throw new Error("the device is asleep");
  }
}

const stick = new Stick();
Adapter.create = async () => stick;

const { Controller } = load("./dist/controller.js");
new Controller(process.exit, process.exit).start().then(() =>
  createInterface({ input: process.stdin }).on("line", (line) => {
    const { address, cluster, frame } = JSON.parse(line);
    const data = Buffer.from(frame, "hex");
    const way = { endpoint: 1, destinationEndpoint: 1, groupID: 0, wasBroadcast: false, linkquality: 120 };
    stick.emit("zclPayload", { address, clusterID: cluster, header: Zcl.Header.fromBuffer(data), data, ...way });
  }),
);
