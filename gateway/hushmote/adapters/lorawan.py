"""Events from The Things Stack and ChirpStack. The readings are what the device's payload decoder gave."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hushmote.adapters.payloads import Report, leaves, measurement, parse, time_ms
from hushmote.ingest.devices.observation import Reading

_UNDECODED = "its uplinks are not decoded. Give the device a payload formatter or codec on the network server"
_NO_PROBE = 327.67  # the largest that 16 bits of hundredths can hold, which Dragino sends for no probe


def report(content: Any) -> Report | None:
    """None if it is not from a LoRaWAN network server."""
    if not isinstance(content, dict):
        return None
    if isinstance(ids := content.get("end_device_ids"), dict):
        uplink = content.get("uplink_message")
        sender, name, time = ids.get("device_id"), ids.get("device_id"), content.get("received_at")
        is_uplink, is_heard = (
            isinstance(uplink, dict),
            "uplink_message" in content or "join_accept" in content,
        )
        fields = uplink if isinstance(uplink, dict) else {}
        decoded, raw = fields.get("decoded_payload"), fields.get("frm_payload")
    elif isinstance(info := content.get("deviceInfo"), dict) or {"devEUI", "applicationID"} <= content.keys():
        info = info if isinstance(info, dict) else content  # version 3 has these at the top
        name, time = info.get("deviceName"), content.get("time", content.get("publishedAt"))
        sender = info.get("devEui", name)
        is_uplink = "rxInfo" in content or "object" in content
        is_heard = is_uplink or "margin" in content or "devAddr" in content  # a status, or a join
        decoded, raw = content.get("object") or _chirpstack_extras(content), content.get("data")
    else:
        return None
    return Report(
        dict(_readings(decoded)) if isinstance(decoded, dict) else {},
        "LoRaWAN",
        sender=str(sender or ""),
        name=str(name or ""),
        sent_ms=time_ms(time),
        heard=is_heard,
        problem=_UNDECODED if is_uplink and raw and decoded is None else "",
    )


def _chirpstack_extras(content: dict[str, Any]) -> Any:
    if isinstance(text := content.get("objectJSON"), str) and text:
        return parse(text.encode(errors="replace"))
    has_level = not (content.get("batteryLevelUnavailable") or content.get("externalPowerSource"))
    level = {"value": content.get("batteryLevel"), "unit": "%"}
    return {"battery_level": level} if has_level and "batteryLevel" in content else None


def _readings(decoded: dict[str, Any]) -> Iterator[tuple[str, Reading]]:
    values = dict(leaves(decoded))
    for path, value in values.items():
        stated = values.get((*path[:-1], "unit")) if path[1:] and path[-1] == "value" else None
        name = "_".join(path[:-1] if stated else path)
        if reading := measurement(name, value):
            if stated:
                reading = replace(reading, unit=str(stated), is_unit_assumed=False)
            yield name, replace(reading, value=math.nan) if reading.value == _NO_PROBE else reading
