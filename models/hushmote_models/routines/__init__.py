"""Learns the usual times of events, and the routines in which one follows another."""
