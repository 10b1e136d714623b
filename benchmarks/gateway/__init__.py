"""make bench-gateway: Hushmote beside Node-RED. Readings come in by UDP and leave through Mosquitto."""
