"""Made-up messages in the shapes that their makers document."""


def numeric(name, unit="", access=1, **more):
    return {"type": "numeric", "name": name, "property": name, "unit": unit, "access": access, **more}


def entry(number, name, exposes):
    definition = {"vendor": "Acme", "model": f"T{number}", "exposes": exposes} if exposes else None
    return {"ieee_address": f"0x00158d{number:010x}", "friendly_name": name, "definition": definition}


SENSOR = [
    numeric("temperature", "°C"),
    {"type": "binary", "property": "contact", "value_on": False, "value_off": True, "access": 1},
    numeric("battery", "%"),
    numeric("voltage", "mV"),
    numeric("illuminance"),
    numeric("illuminance_lux", "lx"),
    numeric("linkquality", "lqi"),
    {"type": "enum", "property": "action", "values": ["single"], "access": 1},
]
THERMOSTAT = [
    {"type": "climate", "features": [numeric("local_temperature", "°C", 5), numeric("boost", access=2)]},
    {"type": "composite", "property": "color", "features": [numeric("x", access=7)]},
    numeric("offset", access=7, category="config"),
]
DEVICE_LIST = [entry(0, "Coordinator", None), entry(1, "garden/shed", SENSOR), entry(2, "hall", THERMOSTAT)]

TASMOTA_SENSOR = {
    "Time": "2027-01-15T08:00:00",
    "Switch1": "OFF",
    "BME280": {"Temperature": 72.5, "DewPoint": None, "Pressure": 1013.2},
    "DS18B20-1": {"Id": "031612345678", "Temperature": 40.1},
    "ENERGY": {"TotalStartTime": "2026-01-01T00:00:00", "Total": 12.345, "Power": [80, 0]},
    "PressureUnit": "hPa",
    "TempUnit": "F",
}


def zigbee_through_tasmota(address, **fields):
    return {"ZbReceived": {address: {"Device": address, **fields, "Endpoint": 1, "LinkQuality": 90}}}


GATE = zigbee_through_tasmota("0x1A2B", Name="Gate", Power=1)
LOFT = zigbee_through_tasmota("0x3C4D", Name="Loft", Temperature=18.25)


def rtl_433(number, celsius, **more):
    radio = {"mic": "CRC", "mod": "ASK", "freq": 433.9, "rssi": -3.1, "snr": 20.4, "noise": -23.5}
    said = {"model": "Acme-TH", "id": number, "channel": 1, "temperature_C": celsius}
    return {"time": "2027-01-15 08:00:00", **said, **more, **radio}


SHELLY = {
    "src": "shellyhtg3-aabbcc",
    "dst": "shellyhtg3-aabbcc/events",
    "method": "NotifyFullStatus",
    "params": {
        "ts": 1_799_999_997.5,
        "cloud": {"connected": False},
        "devicepower:0": {"id": 0, "battery": {"V": 5.9, "percent": 84}},
        "humidity:0": {"id": 0, "rh": 42.5},
        "sys": {"mac": "001122334455", "uptime": 3, "ram_free": 164_000},
        "temperature:0": {"id": 0, "tC": 19.5, "tF": 67.1},
        "wifi": {"rssi": -60},
    },
}
THINGS_STACK = {
    "end_device_ids": {"device_id": "field", "dev_eui": "0011223344556677"},
    "received_at": "2027-01-15T07:59:57.500123456Z",
    "uplink_message": {
        "f_port": 2,
        "f_cnt": 34,
        "frm_payload": "AAAA",
        "decoded_payload": {"BatV": 3.05, "Hum_SHT": 42.5, "TempC_SHT": 19.5, "Ext_sensor": "None fitted"},
        "rx_metadata": [{"rssi": -100, "snr": 4.5, "location": {"latitude": 50.1}}],
        "settings": {"frequency": "868100000"},
    },
}
CHIRPSTACK = {
    "time": "2027-01-15T08:59:57.500+01:00",
    "deviceInfo": {"deviceName": "yard", "devEui": "0011223344556677"},
    "fCnt": 2,
    "adr": True,
    "data": "AAAA",
    "object": {"temperature": 19.5, "level": {"value": 80, "unit": "cm"}},
    "rxInfo": [{"rssi": -100, "snr": -4.25}],
    "txInfo": {"frequency": 868_100_000},
}
