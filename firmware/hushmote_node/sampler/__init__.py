"""Sampling with the CPU off, on the ULP coprocessor of an ESP32 or an ESP32-S3.

While the CPU is in deep sleep, the ULP reads the sensors into a buffer and compares each reading with
a window. It wakes the CPU for a reading outside its window, or at a deadline. The core then takes the
buffer as a batch, and decides what it would have decided sample by sample.
"""
