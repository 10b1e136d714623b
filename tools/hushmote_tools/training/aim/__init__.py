"""Fits the weights of `hushmote_node.core.aim`; docs/internals/models.md describes the method."""
