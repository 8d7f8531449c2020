"""The ops' results as a table, worst first, and as JSON."""

from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.speed.ops import FLOOR, Cell, Results, label
from benchmarks.speed.report import Report, cpu, figure, preamble, table, threads_text
from benchmarks.speed.sides import OURS


def columns(cell: Cell) -> dict[str, str]:
    row = {"Op": cell.case.op, "Case": label(cell.case, cell.backward)}
    row |= {name: figure(time) for name, time in cell.microseconds.items()}
    if len(cell.microseconds) > 1:
        row["Speed-up"] = f"{cell.speed_up():.2f}x"
    return row


def summary(cells: Sequence[Cell]) -> dict[str, str]:
    slow = sum(cell.speed_up() < FLOOR for cell in cells)
    return columns(min(cells, key=Cell.speed_up)) | {
        f"Under {FLOOR}x": f"{slow} of {len(cells)}",
        "Geometric mean": f"{geometric_mean(map(Cell.speed_up, cells)):.2f}x",
    }


def section(results: Results, every_case: bool) -> str:
    cells, compared = results.cells, len(results.about) > 1
    if compared:
        cells = sorted(cells, key=Cell.speed_up)
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.case.op, cell.case.bound_by()), []).append(cell)
    caption = f"Microseconds per call at {threads_text(results.threads)}"
    if compared and not every_case:
        rows = [summary(group) | {"Not ours": bound} for (_, bound), group in groups.items()]
        caption += ", in each op's worst case"
    else:
        rows = [columns(cell) | {"Not ours": cell.case.bound_by()} for cell in cells]
    caption += "."
    if compared:
        ours = [cell.speed_up() for cell in cells if not cell.case.bound_by()]
        caption += " A speed-up is over the faster peer."
        if ours:
            caption += (
                f" Of the {len(ours):,} cases that {OURS}'s own code bounds, "
                f"{sum(ratio < FLOOR for ratio in ours):,} are under {FLOOR}x, "
                f"and the geometric mean is {geometric_mean(ours):.2f}x."
            )
    return f"{caption}\n\n{table(list(rows[0]), [list(row.values()) for row in rows])}"


def report(runs: Sequence[Results], every_case: bool) -> Report:
    loads = {f"the run at {threads_text(run.threads)}": run.other_load for run in runs}
    sections = [preamble(runs[0].about, loads), *(section(run, every_case) for run in runs)]
    cells = [
        {
            "op": cell.case.op,
            "pass": "backward" if cell.backward else "forward",
            "size": cell.case.size,
            "layout": cell.case.layout,
            "type": cell.case.type,
            "threads": run.threads,
            "bound_by": cell.case.bound_by() or None,
            "microseconds": cell.microseconds,
            "speed_up": cell.speed_up() if len(run.about) > 1 else None,
        }
        for run in runs
        for cell in run.cells
    ]
    data = {"cpu": cpu(), "about": runs[0].about, "other_load": loads, "cells": cells}
    return Report("\n\n".join(sections), data)
