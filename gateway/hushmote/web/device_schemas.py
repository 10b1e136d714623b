"""The unified API's answers, as OpenAPI describes them."""

from hushmote.state.present import Presence
from hushmote.web.catalogue import SOURCES
from hushmote.web.route import TEXT, Schema, described, named, record

_UCODE = described("string", "128 bits that follow from the name.", pattern="^[0-9A-F]{32}$")
_INSTANCE = described(["number", "string", "null"], 'The value. A binary channel reads "on" or "off".')
_BOUND = described(["number", "null"], "How far `instance` may be from what the sensor read.")
_QUALITY = described("string", "good, gap or fault:KIND.")
_NEXT = described(["string", "null"], "The path and query of the next page, if there is one.")
_HEADING = {
    "ucode": _UCODE,
    "name": TEXT,
    "source": described(
        "string", "A node, another maker's sensor, or stored history.", enum=[*SOURCES.values()]
    ),
    "presence": described("string", "archived if site.toml does not declare it.", enum=[*Presence]),
    "room": described(["string", "null"], "Where it is now."),
    "storey": described(["string", "null"], "Where it is now."),
}


def _list_of(name: str) -> Schema:
    return {"type": "array", "items": named(name)}


SCHEMAS = {
    "Devices": record(next=_NEXT, devices=_list_of("Device")),
    "Device": record(**_HEADING, data=_list_of("Latest")),
    "History": record(**_HEADING, next=_NEXT, data=_list_of("Sample")),
    "Buckets": record(**_HEADING, data=_list_of("Bucket")),
    "Bucket": record(
        channel=TEXT,
        time=described("string", "Its start, in UTC.", format="date-time"),
        readings={"type": "integer"},
        mean=described(["number", "null"], "Of its readings."),
        low=described(["number", "null"], "No reading was lower. It allows for the bound."),
        high=described(["number", "null"], "No reading was higher."),
        last=described(["number", "null"], "Null if it ends in a gap."),
        gap=described("boolean", "A gap begins in it, or a read failed."),
        unit=TEXT,
    ),
    "Latest": record(
        channel=TEXT,
        ucode=_UCODE,
        instance=_INSTANCE,
        time=described(["string", "null"], "When it last changed, or was read.", format="date-time"),
        unit=TEXT,
        status=described(
            "string",
            "As on MQTT; or `stored` for the last reading in history, or `waiting` if there is none.",
            pattern="^(live|degraded|stale|offline|fault:.+|stored|waiting)$",
        ),
        bound=_BOUND,
        quality=described(["string", "null"], "Of a stored value: good or fault:KIND."),
    ),
    "Sample": record(
        channel=TEXT,
        instance=_INSTANCE,
        time=described("string", "In UTC.", format="date-time"),
        unit=TEXT,
        quality=_QUALITY,
        bound=_BOUND,
        time_error_s=described(["number", "null"], "How far `time` may be off; null if it is a guess."),
    ),
}
