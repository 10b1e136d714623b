"""Takes readings in from nodes, other makers' devices and files, through one synchronous pipeline."""
