"""Makes the program for a node's ULP coprocessor, from what its drivers declare."""
