"""Devices' profiles, their relationships, who may answer whom, and requests (docs/guide/building.md)."""
