"""Source text shared by several tests."""

from importlib.resources import files

DECLARATIONS = """\
input x in [0, 10]
  low, high = partition(0, 10)
input v in [0, 1]
  slow, fast = partition(0, 1)
output y in [0, 1]
  small = triangle(0, 0.25, 0.5)
  big   = triangle(0.5, 0.75, 1)
output z
"""


def read_shipped_file(name):
    return files("fuzzylang.rulebases").joinpath(name).read_text(encoding="utf-8")


PENDULUM = read_shipped_file("pendulum.fz")
