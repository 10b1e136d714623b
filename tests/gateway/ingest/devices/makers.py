"""Made-up messages in the shapes that Zigbee2MQTT and Tasmota document."""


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
