"""make bench-ulp ONLY='ESP-IDF ASSEMBLER': checks the sampler and its emulator against their sources.

The two folders are checkouts of ESP-IDF and of micropython-esp32-ulp. Nothing of theirs is in this project.
"""

import ctypes
import json
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figures
from hushmote.config.sampler import ULP_PINS
from hushmote_tools.flashing.sensors import Sampling
from hushmote_tools.flashing.ulp import registers
from hushmote_tools.flashing.ulp.assembler import assemble, parse
from hushmote_tools.flashing.ulp.program import Device, program_source
from tests.firmware.sampler import ulp as rig

MICROPYTHON = Path(".tools/bin/micropython").resolve()
CASES = ["addition test", "subtraction and branch test", "light-sleep wakeup test"]
CASES += ["can write and read peripheral registers", "I_WR_REG instruction test"]

_STUBBED = ["esp_attr.h", "esp_err.h", "esp_log.h", "esp_intr_alloc.h", "sdkconfig.h", "ulp_common.h"]
_STUBBED += ["soc/soc.h"]
# What ESP-IDF's test cases call, passed on to the emulator.
_HARNESS = """
#include <assert.h>
#include <stdint.h>
#include <string.h>
typedef int esp_err_t;
typedef void *intr_handler_t;
enum { ESP_OK, ESP_ERR_INVALID_ARG, ESP_ERR_NO_MEM, ESP_SLEEP_WAKEUP_ULP };
uint32_t RTC_SLOW_MEM[2048];
int asserted, failed;
uint32_t (*emulator)(int operation, uint32_t first, uint32_t second);
#define CONFIG_ULP_COPROC_RESERVE_MEM 2040
#define BIT(n) (1u << (n))
#define ESP_LOGW(...)
#define ESP_LOGE(...)
#define printf(...)
#define hexdump(...)
#define hal_memset memset
#define portTICK_PERIOD_MS 1
#define REG_READ(address) emulator(0, address, 0)
#define REG_WRITE(address, value) emulator(1, address, value)
#define CLEAR_PERI_REG_MASK(address, mask) REG_WRITE(address, REG_READ(address) & ~(mask))
#define esp_rom_delay_us(us) emulator(3, us, 0)
#define vTaskDelay(ms) emulator(3, 1000 * (ms), 0)
#define esp_sleep_enable_ulp_wakeup() ESP_OK
#define esp_sleep_enable_timer_wakeup(us) ESP_OK
#define esp_light_sleep_start() emulator(3, 10000000, 1)
#define esp_sleep_get_wakeup_causes() (emulator(4, 0, 0) << ESP_SLEEP_WAKEUP_ULP)
#define esp_sleep_get_wakeup_cause() (emulator(4, 0, 0) * ESP_SLEEP_WAKEUP_ULP)
#define TEST_ASSERT(holds) (asserted++, failed += !(holds))
#define TEST_ASSERT_EQUAL(a, b) TEST_ASSERT((a) == (b))
#define TEST_ASSERT_EQUAL_HEX16 TEST_ASSERT_EQUAL
#define TEST_ASSERT_EQUAL_HEX32 TEST_ASSERT_EQUAL
#define TEST_ESP_OK(result) TEST_ASSERT_EQUAL(ESP_OK, result)
#include "ulp_macro.c"
#include "soc/rtc_io_reg.h"
esp_err_t ulp_run(uint32_t entry) { return emulator(2, entry, 0); }
"""


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    figures, components, assembler = Figures(needs_shared=False), Path(sys.argv[1], "components"), sys.argv[2]
    for chip in registers.ULP_CHIPS:
        figures.heading(chip)
        with tempfile.TemporaryDirectory() as folder:
            facts = dict(_register_facts(components, chip))
            library = _compile(components, chip, list(facts), Path(folder))
            theirs = (ctypes.c_uint32 * len(facts)).in_dll(library, "facts")
            wrong = [name for name, value in zip(facts, theirs, strict=True) if set(facts[name]) != {value}]
            figures.check(
                f"of {len(facts)} addresses and bits, those unlike ESP-IDF's {wrong}", len(wrong), high=0
            )
            asserted, failed = _run_cases(library, chip)
        figures.check(f"of {asserted} assertions in {len(CASES)} of ESP-IDF's tests, failed", failed, high=0)
        figures.check("ESP-IDF's test_jumps.S passes", _jumps_pass(components, assembler, chip), low=1)
        words, unlike = _compare_encodings(assembler, chip)
        figures.check(f"of {words} words of the program, those that are encoded otherwise", unlike, high=0)
    figures.finish()


def _register_facts(components: Path, chip: str) -> Iterator[tuple[str, list[int]]]:
    """Each C expression, with the values that the program and the emulator have for it."""
    ours, base, is_s3 = registers.ULP_CHIPS[chip], rig.RTC_CNTL[chip], chip == "esp32s3"
    yield "DR_REG_RTCCNTL_BASE", [ours.rtc_cntl, base]
    for name in ("OUT_W1TC", "ENABLE_W1TS", "ENABLE_W1TC", "IN"):
        yield f"RTC_GPIO_{name}_REG", [base + getattr(each, name) for each in (registers, rig)]
    timer = "RTC_CNTL_ULP_CP_TIMER_REG" if is_s3 else "RTC_CNTL_STATE0_REG"
    yield timer, [base + ours.timer_enable.address, base + rig.TIMER_ENABLE[chip][0]]
    yield "RTC_CNTL_ULP_CP_SLP_TIMER_EN_S", [ours.timer_enable.number, rig.TIMER_ENABLE[chip][1]]
    yield "RTC_CNTL_LOW_POWER_ST_REG", [base + ours.ready_for_wake.address, base + rig.LOW_POWER_ST[chip]]
    yield "RTC_CNTL_RDY_FOR_WAKEUP_M", [1 << ours.ready_for_wake.number, rig.READY_FOR_WAKEUP]
    if ours.iomux_clock:
        yield "SENS_SAR_PERI_CLK_GATE_CONF_REG", [base + ours.iomux_clock.address, base + rig.S3_CLOCK_GATE]
        yield "SENS_IOMUX_CLK_EN_M", [1 << ours.iomux_clock.number, rig.IOMUX_CLK_EN]

    table = next(components.glob(f"*/{chip}/rtc_io_periph.c")).read_text()
    rows = [re.split(r",\s*", row) for row in re.findall(r"\{(RTC_IO_\w+_REG,.*?)\}", table)]
    assert set(ours.pads) == set(ULP_PINS[chip]) == set(rig.PADS[chip])
    for pin, pad in ours.pads.items():
        emulated = rig.PADS[chip][pin]
        number = pad.bit - (10 if is_s3 else 14)
        register, mux, _, input_enable, pull_up, pull_down, *_ = rows[number]
        yield f"RTCIO_CHANNEL_{number}_GPIO_NUM", [pin]
        for shift in ("OUT_DATA_W1TC", "ENABLE_W1TS", "ENABLE_W1TC", "IN_NEXT"):
            yield f"RTC_GPIO_{shift}_S + RTCIO_GPIO{pin}_CHANNEL", [pad.bit, emulated[0]]
        yield register, [base + pad.address, base + emulated[1]]
        bits = pad.mux_sel, pad.fun_ie, pad.rue, pad.rue + 1
        for name, bit, other in zip((mux, input_enable, pull_up, pull_down), bits, emulated[2:], strict=True):
            yield name, [1 << bit, 1 << other]


def _compile(components: Path, chip: str, facts: list[str], folder: Path) -> ctypes.CDLL:
    """ESP-IDF's test cases and its macro assembler, as they are, for this computer."""
    (folder / "soc").mkdir()
    for name in _STUBBED:
        (folder / name).touch()
    tests = (components / "ulp/test_apps/ulp_fsm/main/test_ulp.c").read_text()
    source = _HARNESS + f'#include "soc/rtc_io_channel.h"\nuint32_t facts[] = {{{", ".join(facts)}}};\n'
    for number, case in enumerate(CASES):
        (body,) = re.findall(
            rf'^TEST_CASE\("ULP FSM {case}".*?\n(\{{.*?^\}})', tests, re.DOTALL | re.MULTILINE
        )
        source += f"void case_{number}(void)\n{body}\n"
    (folder / "cases.c").write_text(source)
    fsm, soc = components / "ulp/ulp_fsm", components / "soc" / chip
    includes = [folder, fsm, fsm / "include", fsm / "include" / chip, soc / "register", soc / "include"]
    options = [f"-DCONFIG_IDF_TARGET_{chip.upper()}=1", *(f"-I{each}" for each in includes)]
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-w", *options, "cases.c", "-o", f"{chip}.so"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / f"{chip}.so"))


def _run_cases(library: ctypes.CDLL, chip: str) -> tuple[int, int]:
    @ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_int, ctypes.c_uint32, ctypes.c_uint32)  # type: ignore[untyped-decorator]
    def emulator(operation: int, first: int, second: int) -> int:
        match operation:
            case 0:
                return int(ulp[first] & 0xFFFFFFFF)
            case 1:
                ulp[first] = second
            case 2:
                ulp.run(4 * first)
            case 3:
                ulp.asleep = bool(second)
                ulp.advance(ulp.now_us + first)
        return int(operation == 4 and ulp.woke)

    ctypes.c_void_p.in_dll(library, "emulator").value = ctypes.cast(emulator, ctypes.c_void_p).value
    for number in range(len(CASES)):
        ulp = rig.Ulp(chip)
        ulp.core.memory = (ctypes.c_uint32 * 510).in_dll(library, "RTC_SLOW_MEM")
        getattr(library, f"case_{number}")()
    asserted, failed = (ctypes.c_int.in_dll(library, name).value for name in ("asserted", "failed"))
    return asserted, failed


def _their_binary(assembler: str, chip: str, source: str) -> tuple[bytes, dict[str, int]]:
    program = f"""
import binascii, json, sys
sys.modules["btree"] = sys  # which only its #include needs
from esp32_ulp import src_to_binary_ext
binary, symbols = src_to_binary_ext(sys.stdin.read(), {"esp32s2" if chip == "esp32s3" else chip!r})
print(json.dumps([binascii.hexlify(binary).decode(), symbols]))
"""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(MICROPYTHON), "-X", "heapsize=16M", "-c", program]
        printed = subprocess.check_output(
            command, input=source.encode(), cwd=folder, env={"MICROPYPATH": assembler}
        )
    binary, symbols = json.loads(printed.splitlines()[-1])
    return bytes.fromhex(binary), {name: address for address, name in symbols}


def _jumps_pass(components: Path, assembler: str, chip: str) -> bool:
    """That assembler knows no local labels, so they are numbered first."""
    source = (components / "ulp/test_apps/ulp_fsm/main/ulp/test_jumps.S").read_text()
    pieces = re.split(r"(?m)^1:", re.sub(r"#include.*", "", source))
    source = "".join(f"{piece.replace('1f', f'local{at}')}local{at}:" for at, piece in enumerate(pieces))
    binary, symbols = _their_binary(assembler, chip, source + "\n")
    ulp = rig.Ulp(chip)
    ulp.load_binary(0, binary)
    ulp.run(4 * symbols["test_jumps"])
    ulp.advance(1000)
    return [ulp.core.memory[symbols[name]] & 0xFFFF for name in ("jumps_pass", "jumps_fail")] == [1, 0]


def _compare_encodings(assembler: str, chip: str) -> tuple[int, int]:
    """Their offsets and addresses count bytes, and the S3's store of a whole word has a name of its own."""
    air = Device(0x44, Sampling((b"\x24\x00",), 16, ("temperature", "humidity"), True), ("temperature",))
    light = Device(0x23, Sampling((b"\x01", b"\x20"), 180, ("light",), False), ("light",))
    source = program_source(chip, 13, 14, [air, light])
    (labels, statements), lines = parse(source, 0), []
    for name, operands in statements:
        values = [str(labels.get(each, each)) for each in operands]
        if name in ("ld", "st") or (name == "jump" and values[0].isdigit()):
            at = 0 if name == "jump" else 2
            values[at] = str(4 * int(values[at]))
        if name == "st" and chip == "esp32s3":
            name, values = "st32", [*values, "0"]
        lines.append(f"{name} {', '.join(values)}")
    binary, ours = _their_binary(assembler, chip, "\n".join(lines))[0], assemble(source, chip)
    theirs = struct.unpack_from(f"<{len(ours)}I", binary, 12)
    return len(ours), sum(one != other for one, other in zip(ours, theirs, strict=True))


if __name__ == "__main__":
    main()
