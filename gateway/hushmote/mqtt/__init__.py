"""Publishes live values, events and history (docs/reference/mqtt.md), and hears other makers' sensors."""
