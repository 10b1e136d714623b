"""Reads a datasheet as its owner has it, and describes the device."""
