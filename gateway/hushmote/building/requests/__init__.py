"""Requests: which devices should answer one, and an application's status."""
