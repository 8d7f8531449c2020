"""The workloads' results as tables, as JSON and as a chart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import geometric_mean

from benchmarks.speed.report import Report, cpu, figure, preamble, table, threads_text
from benchmarks.speed.sides import OURS
from benchmarks.speed.workloads import BARE, DEFAULTS, TARGETS, Cell, Samples


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'missed'}"


def with_spread(samples: Samples) -> str:
    if samples.quartile_range is None:
        return f"{figure(samples.median)} (once)"
    return f"{figure(samples.median)} ({samples.quartile_range / samples.median:.0%})"


def cell_table(cells: Sequence[Cell], rows: Sequence[Mapping[str, str]]) -> str:
    lines = [
        [c.workload, str(c.threads), *row.values()] for c, row in zip(cells, rows, strict=True)
    ]
    return table(["Workload", "Threads", *rows[0]], lines)


def speed_row(cell: Cell, share_of_target: float) -> dict[str, str]:
    row = {name: with_spread(samples) for name, samples in cell.microseconds.items()}
    if cell.speed_up is not None:
        target = TARGETS[cell.workload][0] * share_of_target
        row["Speed-up"] = f"{figure(cell.speed_up)}x"
        row["Target"] = verdict(f"{target:.3g}x", cell.speed_up >= target)
    for name, samples in cell.anomaly_microseconds.items():
        row[f"{name}, anomaly mode"] = with_spread(samples)
    return row


def cost_row(cell: Cell) -> dict[str, str]:
    """A median's standard error is about 0.93 quartile ranges over the root of the count."""
    cost, most = cell.cost_over_bare[DEFAULTS], TARGETS[cell.workload][1]
    error = 0.93 * (cost.quartile_range or 0) / math.sqrt(len(cost.rounds))
    row = {
        "Defaults": f"{cost.median:+.1%} ± {error:.1%}",
        "Target": verdict(f"{most:.0%}", cost.median <= most),
    }
    for name, samples in cell.cost_over_bare.items():
        if name != DEFAULTS:
            row[name.removeprefix("level ").replace(" checks", "")] = f"{samples.median:+.1%}"
    return row


def memory_row(cell: Cell) -> dict[str, str]:
    row: dict[str, str] = {}
    for suffix, peaks, most in (
        ("", cell.peak_megabytes, 0.5),
        (", 10x batch", cell.peak_megabytes_at_ten_times_the_batch, 1),
    ):
        row |= {name + suffix: figure(peak) for name, peak in peaks.items()}
        if len(peaks) > 1:
            share = peaks[OURS] / min(peak for name, peak in peaks.items() if name != OURS)
            row[f"Share{suffix}"] = f"{share:.0%}"
            row[f"Target{suffix}"] = verdict(f"{most:.0%}", share <= most)
    return row


def chart(cells: Sequence[Cell]) -> str:
    """Bars on a logarithmic scale, which start at libtorch's speed."""
    bars = {(c.workload, c.threads): c.speed_up for c in cells if c.speed_up is not None}
    names = list(dict.fromkeys(name for name, _ in bars))
    counts = list(dict.fromkeys(count for _, count in bars))
    low = math.floor(math.log2(min(1, *bars.values())))
    high = math.ceil(math.log2(max(2, *bars.values())))
    left, width, top, bar, colours = 60, 500, 56, 14, ("#1f6fb4", "#e08a1e", "#3a9a5c", "#8a5cb8")
    pitch = bar * len(counts) + 10
    bottom = top + pitch * len(names)

    def x_of(ratio: float) -> float:
        return round(left + width * (math.log2(ratio) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'

    def box(x: float, y: float, length: float, colour: int) -> str:
        fill = colours[colour % len(colours)]
        return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{bar - 2}" fill="{fill}"/>'

    title = "Speed-up over libtorch (gradblame with its default diagnostics, libtorch with none)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12">',
        f'<title>{title}</title><rect width="100%" height="100%" fill="white"/>',
        text(left, 20, title),
    ]
    for ratio in (2.0**power for power in range(low, high + 1)):
        stroke = "#555" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{x_of(ratio)} {top - 6}V{bottom}" stroke="{stroke}"/>')
        parts.append(text(x_of(ratio), bottom + 16, f"{ratio:g}x", "middle"))
    for i, count in enumerate(counts):
        x = left + 100 * i
        parts += [box(x, 30, 12, i), text(x + 18, 40, threads_text(count))]
    for row, name in enumerate(names):
        parts.append(text(left - 8, top + row * pitch + pitch / 2 - 2, name, "end"))
        for i, count in enumerate(counts):
            ratio, y = bars[name, count], top + row * pitch + i * bar
            start, end = sorted((x_of(1), x_of(ratio)))
            parts += [box(start, y, end - start, i), text(end + 4, y + 10, f"{figure(ratio)}x")]
    return "\n".join([*parts, "</svg>\n"])


def report(cells: Sequence[Cell], size_set: str) -> Report:
    share_of_target = 1 if size_set == "default" else 0.85
    means = {
        count: geometric_mean(c.speed_up for c in cells if c.threads == count and c.speed_up)
        for count in sorted({c.threads for c in cells if c.speed_up})
    }
    loads = {f"{c.workload} at {threads_text(c.threads)}": c.other_load for c in cells}
    sections = [
        preamble(cells[0].about | {"Sizes": size_set}, loads),
        "Microseconds per step, with gradblame's default diagnostics on: the median of "
        f"{len(cells[0].microseconds[OURS].rounds)} rounds, and their interquartile range.",
        cell_table(cells, [speed_row(cell, share_of_target) for cell in cells]),
    ]
    if means:
        target = geometric_mean(TARGETS[c.workload][0] for c in cells) * share_of_target
        sections.append(
            "Geometric mean of the speed-ups over the faster peer: "
            + "; ".join(
                f"{figure(mean)}x at {threads_text(n)} "
                f"({verdict(f'{target:.3g}x', mean >= target)})"
                for n, mean in means.items()
            )
            + "."
        )
    sections += [
        f"What the diagnostics add to a step at {BARE}: the defaults ({DEFAULTS}) with a standard "
        "error, and then each other call stack level, with NaN checks off and on.",
        cell_table(cells, [cost_row(cell) for cell in cells]),
        "Peak resident memory in MB. A share is of the smaller peer's.",
        cell_table(cells, [memory_row(cell) for cell in cells]),
    ]
    data = {
        "cpu": cpu(),
        "sizes": size_set,
        "geometric_mean_speed_up_by_threads": means,
        "cells": [asdict(cell) for cell in cells],
    }
    return Report("\n\n".join(sections), data, chart(cells) if means else None)
