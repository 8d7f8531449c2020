"""What both benchmarks need to present their results."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Report:
    markdown: str
    data: Mapping[str, object]
    svg: str | None = None


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown that is also readable as it stands."""
    lines = [headings, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = (" | ".join(map(str.ljust, line, widths)) for line in lines)
    return "\n".join(f"| {line} |" for line in padded)


def figure(value: float) -> str:
    """At least three significant digits."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def threads_text(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    info = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    model = f"{info['model name']} (family {info['cpu family']}, model {info['model']})"
    return f"{model}, {len(os.sched_getaffinity(0))} CPUs"


def preamble(about: Mapping[str, str], other_loads: Mapping[str, float]) -> str:
    lines = {"CPU": cpu(), **about}
    if busy := [f"{part} ({load:.1f} CPUs)" for part, load in other_loads.items() if load > 0.15]:
        lines["**Unreliable**"] = f"other work ran during {', '.join(busy)}"
    return "\n".join(f"- {name}: {text}" for name, text in lines.items())
