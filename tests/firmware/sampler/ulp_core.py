"""An instruction-level emulator of the ULP coprocessor (the FSM one) of the ESP32 and the ESP32-S3.

It is written from ESP-IDF's "ULP Coprocessor Instruction Set" and the bit fields in `ulp.h`, and shares
nothing with Hushmote's assembler. What those leave undefined fails an assert, and so do the ADC,
temperature and hardware I²C instructions, which are not emulated. It runs on MicroPython too.
"""

WR_REG, RD_REG, WAIT, ST, ALU, BRANCH, END, HALT, LD = 1, 2, 4, 6, 7, 8, 9, 11, 13
ADD, SUB, AND, OR, MOVE, LSH, RSH = range(7)


class Core:
    """`peripherals` has `read(address)`, `write(address, value, mask)`, `wake()` and `select_period(n)`."""

    def __init__(self, kind, memory, peripherals):
        self.is_s3 = kind == "esp32s3"
        self.memory = memory
        self.peripherals = peripherals
        self.cycles = 0  # since the run began, up to the start of the present instruction
        self.pc = None  # while it is halted

    def start(self, entry):
        """The registers do not outlast the power-down between runs."""
        self.pc, self.cycles = entry, 0
        self.r, self.stage = [0xDEAD, 0xBEEF, 0xCAFE, 0xF00D], 0
        self.zero = self.overflow = None

    def run(self, until_cycles):
        """Stops at a HALT, or once this many cycles have passed since the start.

        Where the documentation gives two figures for a fetch, the shorter is taken.
        """
        memory, r = self.memory, self.r
        while self.pc is not None and self.cycles < until_cycles:
            word = memory[self.pc]
            opcode = word >> 28
            self.pc += 1
            if opcode == ALU:
                self._alu(word)
                self.cycles += 4
            elif opcode == BRANCH:
                self._branch(word)
                self.cycles += 4
            elif opcode == LD:
                is_upper = self.is_s3 and word >> 27 & 1
                r[word & 3] = memory[self._address(word)] >> (16 if is_upper else 0) & 0xFFFF
                self.cycles += 8
            elif opcode == ST:
                self._store(word)
                self.cycles += 8
            elif opcode == WAIT:
                self.cycles += 6 + (word & 0xFFFF)
            elif opcode in (RD_REG, WR_REG):
                self._peripheral(word, opcode == WR_REG)
            elif opcode == END:
                self._end(word)
                self.cycles += 6
            else:
                assert opcode == HALT, "no such instruction at %d: %08x" % (self.pc - 1, word)
                self.pc = None
                self.cycles += 2

    def _form(self, word):
        """The sub-opcode of an ALU, branch or END instruction."""
        return word >> 26 & 3 if self.is_s3 else word >> 25 & 7

    def _alu(self, word):
        form, operation, r = self._form(word), word >> 21 & 15, self.r
        if form == 2:
            step = word >> 4 & 255
            self.stage = (self.stage + step, self.stage - step, 0)[operation] & 255
            return
        assert form < 2
        first, second = r[word >> 2 & 3], word >> 4 & 0xFFFF if form else r[word >> 4 & 3]
        self.overflow = None  # only additions and subtractions are said to set it
        if operation <= SUB:
            result = first + second if operation == ADD else first - second
            self.overflow = not 0 <= result <= 0xFFFF
        elif operation == AND:
            result = first & second
        elif operation == OR:
            result = first | second
        elif operation == MOVE:
            result = second if form else first
        else:
            assert operation <= RSH
            assert second <= 15
            result = first << second if operation == LSH else first >> second
        r[word & 3] = result = result & 0xFFFF
        self.zero = not result

    def _branch(self, word):
        form = self._form(word)
        if form == (1 if self.is_s3 else 0):
            taken = (True, self.zero, self.overflow)[word >> 22 & 7]
            assert taken is not None, "the jump at %d tests a flag that nothing has set" % (self.pc - 1)
            if taken:
                self.pc = self.r[word & 3] if word >> 21 & 1 else word >> 2 & 0x7FF
            return
        value, limit = (self.stage, word & 255) if form == 2 else (self.r[0], word & 0xFFFF)
        less, equal, more = value < limit, value == limit, value > limit
        if self.is_s3 and form == 2:  # as Espressif's assembler encodes it. `ulp.h` differs
            taken = {1: less, 3: more, 4: equal, 5: not more, 7: not less}[word >> 15 & 7]
        elif self.is_s3:
            taken = (less, more, equal)[word >> 16 & 3]
        else:
            taken = (less, not less, not more)[word >> 15 & 3 if form == 2 else word >> 16 & 1]
        if taken:
            step = word >> (18 if self.is_s3 else 17) & 255
            self.pc += (-(step & 127) if step & 128 else step) - 1

    def _address(self, word):
        address = self.r[word >> 2 & 3] + (word >> 10 & 0x7FF) & 0x7FF
        assert address < len(self.memory), "address %d is outside the ULP's own memory" % address
        return address

    def _store(self, word):
        assert word >> 25 & 7 == 4, "the S3's automatic stores are not emulated"
        address, value = self._address(word), self.r[word & 3]
        label, way = (word >> 4 & 3, word >> 7 & 3) if self.is_s3 else (word >> 2 & 3, 0)
        if not way:
            self.memory[address] = (self.pc - 1) << 21 | label << 16 | value
            return
        assert way != 2
        shift, value = 16 * (word >> 6 & 1), label << 14 | value & 0x3FFF if way == 1 else value
        self.memory[address] = self.memory[address] & ~(0xFFFF << shift) | value << shift

    def _peripheral(self, word, writing):
        address, low, high = 4 * (word & 0x3FF), word >> 18 & 31, word >> 23 & 31
        assert low <= high < low + (8 if writing else 16)
        mask = (1 << high - low + 1) - 1
        self.cycles += 8 if writing else 4
        if writing:
            self.peripherals.write(address, (word >> 10 & mask) << low, mask << low)
        else:
            self.r[0] = self.peripherals.read(address) >> low & mask
        self.cycles += 4

    def _end(self, word):
        if self._form(word) == 1:
            assert not self.is_s3
            self.peripherals.select_period(word & 15)
        elif word & 1:
            self.peripherals.wake()
