"""Remake the figures and print the tables of docs/papers-measured.md.

python tests/benchmarks/papers.py [CLAIM ...]
"""

import functools
import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

import olframe
from olframe.report import canvas
from olframe.report.standings import estimate

FIGURES = Path(__file__).resolve().parents[2] / "docs" / "figures"
FITTED_DOUBLINGS = 3
"""The exponent of T is fitted over this many of the last doublings."""


class Sweep(NamedTuple):
    title: str
    settings: str
    """What is added to the environment's spec, with {} for the value."""
    values: tuple
    predicted: str


class Claim(NamedTuple):
    env: str
    series: str
    learners: dict
    """Specs, or functions of the world and the horizon."""
    rounds: int
    predicted: str
    sweep_rounds: int
    sweeps: list
    seeds: int = 5


def squint(paper, factor=4 / 3, knows_truth=False):
    """Algorithm 1 with the printed E = factor·G and N = ln(ET²), or with its defaults."""

    def build(world, rounds):
        scale = factor * world.game.gradient_bound
        printed = {"scale": scale, "rates": math.ceil(math.log(scale * rounds**2))}
        points = {"points": [world.truth]} if knows_truth else {}
        return type(olframe.resolve("learners", "squint-boa"))(
            **(printed if paper else {}), **points
        )

    return build


def tunings(name, **control):
    return {"paper": f"{name}:tuning=paper", "default": name, **control}


FREEREX = tunings("freerex-momentum", **{"no momentum, paper": "freerex:tuning=paper"})
BOUNDED = "sparse-iid:design=bounded,dim=64,sparsity=4"
DIMS, SPARSITIES = (16, 64, 256, 1024), (2, 4, 8, 16)

CLAIMS = {
    "theorem-2.1": Claim(
        "iid-experts:dim=64",
        "excess_risk",
        {"paper": squint(True), "default": squint(False), "hedge": "hedge"},
        2**16,
        "ln ln T",
        2**13,
        [
            Sweep("experts d", "dim={}", DIMS, "ln d"),
            Sweep("good experts k, of 256", "dim=256,good={}", (1, 4, 16, 64), "ln(d/k)"),
        ],
        seeds=30,
    ),
    "theorem-3.2": Claim(
        BOUNDED,
        "excess_risk",
        {
            "corners, paper": squint(True, 8 / 3),
            "corners, default": squint(False),
            "with θ*, paper": squint(True, 8 / 3, knows_truth=True),
            "with θ*, default": squint(False, knows_truth=True),
        },
        2**19,
        "√T; with θ*, ln ln T",
        2**15,
        [
            Sweep("d", "dim={}", DIMS, "√ln d; with θ*, ln d"),
            Sweep("non-zeros s", "sparsity={}", SPARSITIES, "none"),
        ],
    ),
    "theorem-3.3": Claim(
        "strongly-convex:dim=64,sparsity=4",
        "regret",
        tunings("boa-plus", boa="boa"),
        2**21,
        "T^¼, then logarithms",
        2**17,
        [
            Sweep("d", "dim={}", DIMS, "(ln d)^¾, then √d"),
            Sweep("non-zeros s", "sparsity={}", SPARSITIES, "√s"),
        ],
        seeds=1,
    ),
    "theorem-3.4": Claim(
        BOUNDED,
        "excess_risk",
        tunings("saboa", boa="boa"),
        2**20,
        "logarithms",
        2**16,
        [
            Sweep("d", "dim={}", DIMS, "ln d"),
            Sweep("s, at ‖θ*‖₁ = 1", "sparsity={}", SPARSITIES, "s²"),
            Sweep("s, at ‖θ*‖₁ = ½", "norm=0.5,sparsity={}", SPARSITIES, "s"),
        ],
    ),
    "corollary-2": Claim(
        "random-signs:dim=16",
        "regret",
        FREEREX,
        2**18,
        "√T, and logarithms",
        2**14,
        [Sweep("d", "dim={}", (4, 16, 64, 256), "√d, through L")],
        seeds=10,
    ),
    "theorem-7": Claim(
        "acute:dim=8",
        "regret",
        FREEREX,
        2**20,
        "logarithms",
        2**15,
        [Sweep("d", "dim={}", (4, 16, 64, 256), "none")],
        seeds=1,
    ),
    "corollary-11": Claim(
        "sparse-iid:design=bounded,domain=l2,dim=16,sparsity=4",
        "excess_risk",
        FREEREX,
        2**19,
        "logarithms",
        2**17,
        [
            Sweep("d", "dim={}", (4, 16, 64, 256), "d², through L²"),
            Sweep("non-zeros s", "sparsity={}", SPARSITIES, "none"),
        ],
        seeds=10,
    ),
    "proposition-10": Claim(
        "median",
        "excess_risk",
        FREEREX,
        2**21,
        "logarithms",
        2**17,
        [Sweep("the median", "mean={}", (1, 2, 4, 8), "linear")],
        seeds=10,
    ),
}


@functools.cache
def curves(learner, env, series, rounds, seeds):
    """The checkpoints, and the series there for each seed."""
    runs = []
    for seed in range(seeds):
        world = olframe.resolve("environments", env).open(seed)
        plugin = learner(world, rounds) if callable(learner) else learner
        meters = [series.replace("_", "-")]
        runs.append(
            olframe.play(plugin, env, rounds=rounds, seed=seed, meters=meters, read_ahead=False)
        )
    return runs[0].curves["round"], np.array([run.curves[series] for run in runs])


def with_settings(env, settings):
    name, _, own = env.partition(":")
    merged = dict(setting.split("=") for setting in f"{own},{settings}".strip(",").split(","))
    return f"{name}:" + ",".join(map("=".join, merged.items()))


def over_time(claim, learner):
    rounds, values = curves(learner, claim.env, claim.series, claim.rounds, claim.seeds)
    # Whole doublings only, so that every point lies at the same stage of an epoch.
    kept = (rounds >= 2**6) & (rounds & (rounds - 1) == 0)
    return rounds[kept], values[:, kept]


def over_sweep(claim, learner, sweep):
    envs = [with_settings(claim.env, sweep.settings.format(value)) for value in sweep.values]
    runs = [curves(learner, env, claim.series, claim.sweep_rounds, claim.seeds)[1] for env in envs]
    return np.array(sweep.values), np.array([values[:, -1] for values in runs]).T


def cell(x, values):
    """The fitted exponent, then the first and the last mean."""
    means = values.mean(axis=0)
    exponent = f"{np.polyfit(np.log(x), np.log(means), 1)[0]:.2f}" if min(means) > 0 else "none"
    first, last = (f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.1f}" for mean in means[[0, -1]])
    return f"**{exponent}** ({first} to {last})".replace("-0.00", "0.00").replace("-", "−")


def measure(name, claim):
    figure = Figure((2.3 * (1 + len(claim.sweeps)) + 0.4, 2.6), layout="constrained")
    panels = figure.subplots(1, 1 + len(claim.sweeps))
    last = round(math.log2(claim.rounds))
    rows = [[f"T, 2^{last - FITTED_DOUBLINGS} to 2^{last}", claim.predicted]]
    rows += [
        [f"{it.title}, {it.values[0]} to {it.values[-1]}", it.predicted] for it in claim.sweeps
    ]
    shown = [[] for _ in panels]
    for place, (label, learner) in enumerate(claim.learners.items()):
        lines = [
            over_time(claim, learner),
            *(over_sweep(claim, learner, it) for it in claim.sweeps),
        ]
        for axes, row, seen, (x, values) in zip(panels, rows, shown, lines, strict=True):
            mean, low, high = estimate(values)
            axes.plot(x, mean, marker=".", label=label, **canvas.pen(place))
            axes.fill_between(x, low, high, color=canvas.COLOURS[place], alpha=0.16, linewidth=0)
            seen.append(mean)
            row.append(cell(x[-FITTED_DOUBLINGS - 1 :], values[:, -FITTED_DOUBLINGS - 1 :]))
    for axes, seen, sweep in zip(panels, shown, [None, *claim.sweeps], strict=True):
        axes.set(xscale="log", xlabel=sweep.title if sweep else "T")
        canvas.scale_to(axes, seen)
        axes.xaxis.set_minor_locator(ticker.NullLocator())
        if sweep:
            axes.xaxis.set(major_locator=ticker.FixedLocator(sweep.values), major_formatter="{x:g}")
    panels[0].set_ylabel(claim.series.replace("_", " "))
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(FIGURES / f"{name}.svg", metadata=canvas.ANONYMOUS)
    header = ["against", "predicted", *claim.learners]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def main(names):
    FIGURES.mkdir(exist_ok=True)
    with matplotlib.style.context(["default", canvas.STYLE, {"svg.hashsalt": "papers"}]):
        for name in names or CLAIMS:
            began, table = time.process_time(), measure(name, CLAIMS[name])
            print(f"{name}: {time.process_time() - began:.0f} CPU s\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
