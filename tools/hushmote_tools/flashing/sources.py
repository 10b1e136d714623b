"""Settles which sensor and quantity each of a node's channels reads."""

from collections.abc import Mapping

from hushmote.config.settings import ChannelConfig
from hushmote.config.table import Table, suggestion
from hushmote.ingest.nodes.channel_units import converted
from hushmote.units import conversion
from hushmote_tools.flashing.sensors import Output, SensorPlan


def source_of(channel: ChannelConfig, table: Table, sensors: Mapping[str, SensorPlan]) -> tuple[str, str]:
    """`table` is the channel's own."""
    quantity = table.text("quantity", channel.name)
    name = table.choice("sensor", sensors) if "sensor" in table else _sensor_for(quantity, table, sensors)
    plan = sensors[name]
    if "quantity" not in table and len(plan.quantities) == 1:
        (quantity,) = plan.quantities
    if not (output := plan.output(quantity)):
        advice = suggestion(quantity, plan.quantities)
        table.fail("quantity", f'sensor `{name}` gives no "{quantity}": set `quantity`. {advice}')
    _check_output(channel, table, output, f"the {quantity} of sensor `{name}`")
    return name, quantity


def _sensor_for(quantity: str, table: Table, sensors: Mapping[str, SensorPlan]) -> str:
    """One that gives this quantity, or else the one that has its name."""
    fitting = [name for name, plan in sensors.items() if plan.output(quantity)]
    if len(fitting) > 1:
        table.fail(None, f'sensors {" and ".join(fitting)} all give "{quantity}". Choose one with `sensor`')
    if not fitting and quantity not in sensors:
        given = "; ".join(f"{name} gives {', '.join(plan.quantities)}" for name, plan in sensors.items())
        table.fail(None, f'no sensor gives "{quantity}". Set `sensor` and `quantity`: {given}')
    return fitting[0] if fitting else quantity


def _check_output(channel: ChannelConfig, table: Table, output: Output, what: str) -> None:
    if channel.kind not in output.kinds:
        kinds = " or ".join(f'"{kind}"' for kind in sorted(output.kinds))
        table.fail("kind", f'{what} needs a channel with kind = {kinds}, not "{channel.kind}"')
    if output.unit and not converted(channel, output.unit):
        problem = f"{what} is in {output.unit}, which cannot give {channel.unit} within these bounds"
        if not conversion(output.unit, channel.unit):
            problem = f"{what} is in {output.unit}, not {channel.unit}"
        table.fail("unit", f'{problem}. Set unit = "{output.unit}"')
