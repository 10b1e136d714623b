"""Ingests nodes' frames: their keys, settings, clocks, history and live values."""
