"""Alerts: the rules that raise and end them, and the notifiers that deliver them."""
