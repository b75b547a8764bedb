"""The C that an AVR needs: tables in flash, and the math.h functions that avr-libc lacks."""

from collections.abc import Collection

FLASH_ACCESS = """\
/* An AVR copies unmarked constants to RAM, and reads flash by special instructions. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define FLASH PROGMEM
#define READ(x) (__builtin_constant_p(x) ? (x) : READ_FLASH(x))

__attribute__((always_inline)) static inline uint32_t read_bits(const void *address, size_t size)
{
    if (size == 1) return pgm_read_byte(address);
    return size == 2 ? pgm_read_word(address) : pgm_read_dword(address);
}

#ifdef __cplusplus
template <typename T> __attribute__((always_inline)) static inline T READ_FLASH(const T &x)
{
    union { uint32_t bits; T value; } word = {read_bits(&x, sizeof x)};
    return word.value;
}
#else
#define READ_FLASH(x) \\
    ((union { uint32_t bits; __typeof__(x) value; }){read_bits(&(x), sizeof(x))}).value
#endif
#else
#define FLASH
#define READ(x) (x)
#endif"""
FLASH_ACCESS_NAMES = ("FLASH", "READ", "READ_FLASH", "read_bits")

_FUNCTION_BODIES = {
    "log2": "return logf(x) * 1.44269504f;",
    "log1p": """\
/* The quotient cancels the rounding error of the sum. */
float sum = 1.0f + x;
return sum == 1.0f || x == INFINITY ? x : logf(sum) * (x / (sum - 1.0f));""",
    "asinh": """\
float a = fabsf(x);
float y = a > 4096.0f ? logf(a) + 0.693147181f
                      : log1pf(a + a * a / (1.0f + sqrtf(1.0f + a * a)));
return x < 0.0f ? -y : y;""",
    "acosh": """\
float t = x - 1.0f;
if (t < 0.0f) return NAN;
return x > 4096.0f ? logf(x) + 0.693147181f : log1pf(t + sqrtf(t * (t + 2.0f)));""",
    "atanh": """\
float a = fabsf(x), y = 0.5f * log1pf(2.0f * a / (1.0f - a));
return x < 0.0f ? -y : y;""",
    "erfc": """\
/* p is a least-squares fit of erfc(a) exp(a^2) / t, within 5.1e-8 of it for a < 10.5. */
float a = fabsf(x), t = 2.0f / (2.0f + a), u = 2.0f * t - 1.0f;
float p = 0.000383464689f - u * 0.000235176604f;
p = -0.0107419075f + u * (-0.00322361998f + u * (0.00149185526f + u * p));
p = 0.510791372f + u * (0.343580417f + u * (0.139734777f + u * (0.0182187669f + u * p)));
float y = t * p * expf(-a * a);
return x < 0.0f ? 2.0f - y : y;""",
}
"""A function may call those before it."""


def format_missing_functions(primitives: Collection[str]) -> list[str]:
    """Return definitions, for AVR only, of those of `primitives` that avr-libc does not have."""
    bodies = [body for name, body in _FUNCTION_BODIES.items() if name in primitives]
    lines = []
    for name, body in _FUNCTION_BODIES.items():
        if name in primitives or any(f"{name}f(" in caller for caller in bodies):
            lines += [f"#undef {name}f", f"#define {name}f avr_{name}f"]
            lines += [f"static float {name}f(float x)", "{"]
            lines += [*(f"    {line}" for line in body.split("\n")), "}"]
    return lines and ["/* avr-libc lacks these functions. */", "#ifdef __AVR__", *lines, "#endif"]
