"""The ULP's memory, as both the firmware and the program that the host makes for it see it.

In order it holds the variables below, a slot for each channel, the program, the buffer, and each
channel's table of windows. Addresses count 32-bit words, of which the ULP uses the low 16 bits.
"""

MEMORY_WORDS = 507  # stock MicroPython reserves 510, and ESP-IDF counts a program's header against them
WAKING_S = 4  # that a period must leave after a measurement, for the ticks' phase and a boot
LONGEST_PERIOD_S = 1200  # beyond which the wakes that it saves cost less than the ULP draws
TICK_MS = 1000  # between runs of the program, most of which only count
GRACE_TICKS = 30  # for which it goes on waking the CPU. Then it stops its own timer

STOP = 0  # while this is set, a run does nothing
BUSY = 1  # set during a run, which stopping the timer does not end
TICK = 2
DEADLINE = 3  # the tick at which to wake the CPU. A sample that needs the CPU brings it forward
NEXT = 4  # the tick at which the next measurement starts
PERIOD = 5  # in ticks
POINTER = 6  # to the buffer's last word so far. A sample adds one for each slot
SLOTS = 7

# A slot: the address of its present row, how many more failed reads in a row wake the CPU, and what a
# good read sets that back to. 0 stands for never.
ROW, FAILURES_LEFT, PATIENCE = 0, 1, 2
SLOT_WORDS = 3

# A row: for how many more samples it holds, and its window. A word is inside if it exceeds LOW by less
# than SIZE, modulo 2 ** 16, which serves signed words too.
SAMPLES, LOW, SIZE = 0, 1, 2
ROW_WORDS = 3
