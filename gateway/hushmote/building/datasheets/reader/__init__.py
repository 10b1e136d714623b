"""Reads a datasheet file into a description. `annotator.read_datasheet` is the way in."""
