"""What the gateway knows of each node: its keys, settings, clock, history and live values."""
