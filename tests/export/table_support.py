"""Building an exported table under UBSan, and the rule-bases that several targets share."""

import subprocess

import numpy as np

from tests.export.support import C99, run_checked

NO_VALUE = -32768
EXTREME_CODES = [-32768, -32767, -32766, -1, 0, 1, 32766, 32767]

MAMDANI = """
system ctl with and = min, implication = min
input e in [-1, 1]
  NL, NS, Z, PS, PL = partition(-1, -0.5, 0, 0.5, 1)
input de in [-1, 1]
  NL, NS, Z, PS, PL = partition(-1, -0.5, 0, 0.5, 1)
output u in [-1.5, 1.5]
  NL, NS, Z, PS, PL = partition(-1, -0.5, 0, 0.5, 1)
table u
  | e \\ de | NL | NS | Z  | PS | PL |
  | NL     | NL | NL | NL | NS | Z  |
  | NS     | NL | NL | NS | Z  | PS |
  | Z      | NL | NS | Z  | PS | PL |
  | PS     | NS | Z  | PS | PL | PL |
  | PL     | Z  | PS | PL | PL | PL |
"""
GAP = """
input x in [0, 10]
  low = rectangle(0, 3)
  high = triangle(6, 8, 10)
output y in [0, 4] {options}
If x is low Then y is 1
If x is high Then y is 3
"""
AWKWARD_NAMES = """
system int
input int in [0, 1] "*/ *) (* { ' <&> ??/"
  low, high = partition(0, 1)
input ÍNT in [0, 1]
input HIGH in [0, 1]
input end_if in [0, 1]
input 温度 in [0, 1] "°C"
output status
output LED_BUILTIN
output result
If int is low Then status is ÍNT and LED_BUILTIN is HIGH + end_if and result is 温度
If int is high Then status is 2 and LED_BUILTIN is 0 and result is 1
"""
DECISIONS = """
input job in {employed, self-employed, unemployed}
input age in [18, 90] with missing = skip
input gear in {-1, 2, 5}
output decision in {approve, refer, decline}
output limit in [0, 100]
output fee in [0, 10]
If job is unemployed Then decision is decline
If age is missing Then decision is refer with weight = 0.7
If age >= 80 Then decision is refer with weight = 0.7
Otherwise decision is approve with weight = 0.5
If job is employed Then limit is 1 * age
If gear is 2 Then fee is 7
"""
# Between 1 and 2 the class is held. The derived variable is 2 x - 10 y.
HELD_CLASS = """
input x in [0, 10] with missing = 10
input y in {0, 0.5}
derived d in [-5, 20] = 2 * x - 10 * y
output mode in {off, on} with hold = true, default = on
output level in [-5, 20]
If x <= 1 Then mode is off
If x >= 2 Then mode is on
Always level is d
"""


def run_program(source, statements, text=""):
    """Build a `main` around the statements with UBSan and ASan, and return its rows of numbers."""
    main, program = source.with_name("main.c"), source.with_name("main.exe")
    header = source.with_suffix(".h").name
    main.write_text(
        f'#include <math.h>\n#include <stdio.h>\n#include "{header}"\n'
        f"int main(void) {{ {statements} return 0; }}\n"
    )
    flags = [
        "-fsanitize=undefined,float-cast-overflow,bounds-strict,address",
        "-fno-sanitize-recover",
    ]
    run_checked(*C99, "-Wconversion", *flags, "-DFUZZYLANG_NO_MAIN", main, source, "-o", program)
    process = subprocess.run([program], input=text, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr
    return np.array([line.split() for line in process.stdout.splitlines()], float)


def run_codes(source, codes, output_count=1):
    """The status and the output codes for each row of input codes. Held outputs carry over."""
    count = len(codes[0])
    arguments = [f"x[{i}]" for i in range(count)] + [f"&y[{i}]" for i in range(output_count)]
    statements = f"""
        int16_t x[{count}], y[] = {{{", ".join(["INT16_MIN"] * output_count)}}};
        while (scanf("{"%hd" * count}", {", ".join(f"&x[{i}]" for i in range(count))}) > 0) {{
            printf("%d", {source.stem}_evaluate({", ".join(arguments)}));
            for (int i = 0; i < {output_count}; i++) printf(" %d", y[i]);
            puts("");
        }}"""
    text = "\n".join(" ".join(map(str, row)) for row in codes)
    return run_program(source, statements, text).astype(int)


def run_reals(source, points, inputs, output):
    """The status and the one output for each point, through the header's conversion macros."""
    prefix = source.stem.upper()
    arguments = [f"{prefix}_{name}_FROM_REAL(x[{i}])" for i, name in enumerate(inputs)]
    pointers = ", ".join(f"&x[{i}]" for i in range(len(inputs)))
    statements = f"""
        double x[{len(inputs)}];
        int16_t y = {prefix}_NO_VALUE;
        while (scanf("{"%lf" * len(inputs)}", {pointers}) > 0) {{
            int status = {source.stem}_evaluate({", ".join(arguments)}, &y);
            double value = y == INT16_MIN ? (double)NAN : {prefix}_{output}_TO_REAL(y);
            printf("%d %.17g\\n", status, value);
        }}"""
    rows = np.reshape(points, (len(points), -1)).tolist()
    return run_program(source, statements, "\n".join(" ".join(map(str, row)) for row in rows)).T
