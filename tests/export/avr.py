"""Running exported C on a simulated ATmega328P, to measure its cycles, RAM and flash."""

import re
import struct
from itertools import batched
from statistics import fmean
from string import Template
from typing import NamedTuple

from tests.export.support import STRICT, run_checked, run_process

COMPILER = ["avr-gcc", "-mmcu=atmega328p", "-std=gnu99", "-Os", "-flto", *STRICT]
_HARNESS = Template("""\
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>
#include "$header"

extern uint8_t __heap_start;
static const $c_type points[][$input_count] PROGMEM = {$points};
static $c_type in[$input_count], out[$output_count];
static volatile int status;

__attribute__((noinline, noclone, used)) static void call(void) { $call }

static void print(uint32_t value)
{
    for (int8_t shift = 28; shift >= -4; shift -= 4) {
        uint8_t digit = shift < 0 ? 0 : (value >> shift) & 15;
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = shift < 0 ? '\\n' : digit < 10 ? '0' + digit : 'a' + digit - 10;
    }
}

/* Timer 1 has 16 bits, so one run counts cycles modulo 65536, and another in units of 1024. */
__attribute__((noinline)) static uint16_t count_ticks(uint8_t prescaler)
{
    TCCR1B = prescaler;
    TCNT1 = 0;
    call();
    return TCNT1;
}

int main(void)
{
    UCSR0B = _BV(TXEN0);
    for (unsigned i = 0; i < sizeof points / sizeof *points; i++) {
        volatile uint8_t *top = (uint8_t *)SP, *p;
        memcpy_P(in, points[i], sizeof in);
        for (p = &__heap_start; p <= top; p++) *p = i & 1 ? 0xA5 : 0x5A;
        call();
        for (p = &__heap_start; p <= top && *p == (i & 1 ? 0xA5 : 0x5A); p++) {}
        print(top + 1 - p);
        print(count_ticks(_BV(CS10)));
        print(count_ticks(_BV(CS12) | _BV(CS10)));
        print(status);
        for (unsigned j = 0; j < $output_count; j++) {
            uint32_t bits = 0;
            memcpy(&bits, &out[j], sizeof *out);
            print(bits);
        }
    }
    cli();
    sleep_mode();
}
""")


class Measurement(NamedTuple):
    """What a controller adds to a program that calls an empty function in its place."""

    results: list
    """The status and the list of outputs at each point."""
    cycles: list
    ram_bytes: int
    """Static data, plus the deepest stack of any call, return addresses included."""
    flash_bytes: int

    @property
    def mean_cycles(self):
        return fmean(self.cycles)


def measure_on_avr(source, points, output_count=1, c_type="int16_t", call=None):
    """Call `STEM_evaluate` at each point in simavr. `c_type` is "int16_t" or "float".

    `call` replaces that call by other statements, which run three times for each point.
    """
    arguments = [f"in[{index}]" for index in range(len(points[0]))]
    arguments += [f"&out[{index}]" for index in range(output_count)]
    call = call or f"status = {source.stem}_evaluate({', '.join(arguments)});"
    # The empty call lets the arrays escape, so that the baseline keeps them.
    empty_call = '__asm__ volatile("" :: "i"(in), "i"(out) : "memory");'
    rows, flash, ram = _simulate_harness(source, points, output_count, c_type, call)
    empty_rows, empty_flash, empty_ram = _simulate_harness(
        source, points, output_count, c_type, empty_call
    )
    layout = {"int16_t": "<h2x", "float": "<f"}[c_type]
    return Measurement(
        [
            (row[3], [struct.unpack(layout, y.to_bytes(4, "little"))[0] for y in row[4:]])
            for row in rows
        ],
        [_combine_ticks(*row[1:3]) - _combine_ticks(*empty_rows[0][1:3]) for row in rows],
        ram - empty_ram + max(row[0] for row in rows),
        flash - empty_flash,
    )


def run_simulator(program):
    """The text that a program sends to the UART, until it sleeps with interrupts disabled."""
    process = run_process("simavr", "-m", "atmega328p", "-f", "16000000", program)
    return re.sub(r"\x1b\[\d*m", "", process.stdout + process.stderr)


def _combine_ticks(fine, coarse):
    return fine + 65536 * round((1024 * coarse - fine) / 65536)


def _simulate_harness(source, points, output_count, c_type, call):
    harness, program = source.with_name("avr_harness.c"), source.with_suffix(".elf")
    harness.write_text(
        _HARNESS.substitute(
            header=source.with_suffix(".h").name,
            c_type=c_type,
            input_count=len(points[0]),
            output_count=output_count,
            points=", ".join(f"{{{', '.join(map(str, point))}}}" for point in points),
            call=call,
        )
    )
    run_checked(*COMPILER, "-DFUZZYLANG_NO_MAIN", harness, source, "-lm", "-o", program)
    text, data, bss = map(int, run_checked("avr-size", program).splitlines()[1].split()[:3])
    output = run_simulator(program)
    numbers = [int(word, 16) for word in re.findall(r"^([0-9a-f]{8})\W*$", output, re.MULTILINE)]
    assert len(numbers) == len(points) * (4 + output_count), output[-500:]
    return list(batched(numbers, 4 + output_count, strict=True)), text + data, data + bss
