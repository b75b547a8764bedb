"""Generate every image of the README and the docs: python docs/make_images.py"""

import io
import re
from pathlib import Path

from PIL import Image

import fuzzylang
from fuzzylang import plot
from fuzzylang.plot.figures import create_figure
from fuzzylang.shapes import SHAPES

DOCS = Path(__file__).parent
RULEBASES = DOCS.parent / "rulebases"


def save_image(figure, name, dpi=130):
    """Write a PNG with a palette, which is a third of the size."""
    buffer, path = io.BytesIO(), DOCS / "images" / f"{name}.png"
    figure.savefig(buffer, dpi=dpi)
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.open(buffer).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def plot_shape(example, name):
    """Plot one term, with its position parameters as tick labels."""
    terms = "a, b, c" if name == "partition" else "a"
    text = f"input x in [0, 10]\n{terms} = {example}\noutput y\nIf x is a Then y is 1"
    rulebase = fuzzylang.loads(text)
    figure = create_figure(2.6, 1.15)
    ax = figure.add_subplot()
    plot.terms(rulebase, ax=ax)
    for label in list(ax.texts):
        label.remove()
    ax.set(xlabel="", ylabel="", ylim=(0, 1.05), yticks=[0, 1], yticklabels=["0", "1"])
    ax.set_title(example, fontsize=8)
    if name in SHAPES and not SHAPES[name].is_variadic:
        values = rulebase.inputs[0].terms[0].parameters
        parts = zip(values, SHAPES[name].parameters, SHAPES[name].kinds, strict=True)
        ticks = {x: parameter for x, parameter, kind in parts if kind == "position"}
        ax.set_xticks(list(ticks), list(ticks.values()))
    return figure


if __name__ == "__main__":
    page = (DOCS / "shapes.md").read_text(encoding="utf-8")
    for example, name in re.findall(r"!\[(.+?)\]\(images/shapes/(.+?)\.png\)", page):
        save_image(plot_shape(example, name), f"shapes/{name}", dpi=100)
    tipper, pendulum = RULEBASES / "tipper.fz", RULEBASES / "pendulum.fz"
    save_image(plot.surface(pendulum), "pendulum-surface")
    save_image(plot.overview(pendulum), "pendulum-overview", dpi=100)
    save_image(plot.inference(tipper, service=7, food=8), "tipper-inference")
    save_image(plot.rules(tipper), "tipper-rules", dpi=100)
    steering = plot.inference(RULEBASES / "steering.fz", offset=6, heading=-5)
    save_image(steering, "steering-inference")
    credit = RULEBASES / "credit.fz"
    save_image(
        plot.surface(credit, "income", "debt", at={"savings": 20000}), "credit-regions", dpi=100
    )
    applicant = {"income": 60000, "savings": 9000, "debt": 16000, "age": None}
    save_image(
        plot.inference(credit, at=applicant, job="employed", defaulted="no"),
        "credit-inference",
        dpi=100,
    )
    pid = fuzzylang.FuzzyPID.from_pid(2, 1, 0.1, dt=0.005, max_error=1, limits=(-12, 12))
    scenario = {"delay": 0.02, "duration": 3, "disturbance": "-2*ge(t, 1.5)"}
    tuning = fuzzylang.tune_pid(pid, "4/(0.25*s^2 + s)", max_overshoot=2, **scenario)
    save_image(plot.step_response(tuning), "pid-tuning", dpi=100)
    heater = re.search(r"```fz\n(.+?)```", (DOCS / "plots.md").read_text(encoding="utf-8"), re.S)
    save_image(plot.surface(fuzzylang.loads(heater[1]), kind="contour"), "gaps", dpi=100)
    tutorial = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    fan = re.search(r'(?s)```fz\n(.+?)```.*?\$ echo "(.+?)"', tutorial)
    save_image(plot.overview(fuzzylang.loads(fan[1] + fan[2])), "fan-overview", dpi=100)
