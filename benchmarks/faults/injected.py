"""Scores the faults that injection/ plants in the CNN, LSTM and GPT workloads."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.faults.corpus import default_environment, rank, sites_of


@dataclass
class Trial:
    number: int
    fault: str
    result: str  # "first", "named", "missed" or "harmless"
    note: str
    details: dict[str, Any]


def score(line: dict[str, Any]) -> Trial:
    outcome, details = line["outcome"], line.get("details", {})
    report = details.pop("report", None)
    if outcome != "harmful":
        result, note = "harmless" if outcome.startswith("harmless") else "missed", outcome
    elif not report:
        result, note = "missed", "no report"
    else:
        file, number = details["planted"] or ("", 0)
        result = rank((file, number), sites_of(report))
        note = f"{report['kind']}: {report['message']}"
    return Trial(line["trial"], line["fault"], result, note, details)


def run_trials(programs: Path, seed: int, count: int) -> list[Trial]:
    command = [str(programs / "injection/inject"), "run", str(seed), str(count)]
    done = subprocess.run(command, env=default_environment(), stdout=subprocess.PIPE, check=True)
    # A trial that crashes as it exits has two lines, of which the last counts.
    lines = {line["trial"]: line for line in map(json.loads, done.stdout.splitlines())}
    return [score(line) for line in lines.values()]
