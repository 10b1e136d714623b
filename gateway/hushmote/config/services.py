"""The applications and services that a request may name, and the quantities that provide them."""

from hushmote.quantities import QUANTITIES, ambient_quantity

# These three are answered from a device's profile, and go with every application.
PLACE_SERVICES = ("location", "landmark", "poi")
# The R-ANN paper's twelve, and then three that it lacks and most sites measure.
SERVICES = (
    *PLACE_SERVICES,
    *("no2", "o3", "co", "nox", "aqi", "device_moving", "movement", "pressure", "humidity"),
    *("temperature", "co2", "light"),
)

# Each application's measured services, the most telling first.
APPLICATIONS = {
    "air_quality": ("aqi", "co2", "no2", "o3", "co", "nox"),
    "weather": ("temperature", "humidity", "pressure"),
    "presence": ("movement", "co2", "light", "device_moving"),
    "traffic": ("movement", "device_moving"),
    "parking": ("movement", "device_moving"),
    "street_lights": ("light", "movement", "device_moving"),
}

# The quantities that provide a service.
MEASURES = {name: quantity for name, quantity in QUANTITIES.items() if quantity.service}


def measure_in(name: str) -> str:
    """The key of MEASURES that a name such as "BME280 Temperature" says of its place. Or else empty."""
    found = ambient_quantity(name)
    return found.name if found and found.service else ""
