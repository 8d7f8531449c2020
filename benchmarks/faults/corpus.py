"""Scores the programs in faulty/ and correct/, and their PyTorch originals."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FAULTY = sorted(HERE.glob("faulty/*.c"))
CORRECT = sorted(HERE.glob("correct/*.c"))
RESULTS = ("first", "named", "prevented", "missed")
Place = tuple[str, int]  # a file's name and a line


@dataclass
class Score:
    program: str
    result: str  # one of RESULTS, or "quiet" or "alarm" for a correct program
    note: str = ""


def default_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith("GRADBLAME_")}


def culprit_of(source: Path) -> Place:
    lines = source.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if "CULPRIT" in line)
    return source.name, number


def rank(culprit: Place, sites: list[Place | None]) -> str:
    if culprit in sites[:1]:
        return "first"
    return "named" if culprit in sites[:3] else "missed"


def sites_of(report: dict[str, Any]) -> list[Place | None]:
    """The innermost frame of each site."""
    frames = [site["frames"][-1] if site["frames"] else None for site in report["sites"]]
    return [(Path(f["file"] or "").name, f["line"]) if f else None for f in frames]


def run(program: Path) -> tuple[subprocess.CompletedProcess[str], dict[str, Any] | None]:
    """Also gives the first report, if there is one."""
    with tempfile.NamedTemporaryFile("r") as reports:
        environment = default_environment() | {"GRADBLAME_REPORT": reports.name}
        done = subprocess.run([program], env=environment, capture_output=True, text=True)
        first = reports.readline()
    return done, json.loads(first) if first else None


def score_faulty(source: Path, programs: Path) -> Score:
    done, report = run(programs / source.stem)
    if done.returncode not in (0, 1):
        return Score(source.stem, "missed", f"ended with status {done.returncode}")
    if report:
        return Score(source.stem, rank(culprit_of(source), sites_of(report)), report["kind"])
    reason = re.search(r"PREVENTED: (.*) \*/", source.read_text())
    if reason and done.returncode == 0:
        return Score(source.stem, "prevented", reason[1])
    return Score(source.stem, "missed", "no report")


def score_correct(source: Path, programs: Path) -> Score:
    done, _ = run(programs / source.stem)
    printed = (done.stdout + done.stderr).partition("\n")[0]
    quiet = done.returncode == 0 and not done.stdout and not done.stderr
    return Score(source.stem, "quiet" if quiet else "alarm", printed)


def score_gradblame(programs: Path) -> list[Score]:
    faulty = [score_faulty(source, programs) for source in FAULTY]
    return faulty + [score_correct(source, programs) for source in CORRECT]


def score_pytorch(folder: Path, python: str) -> tuple[str, list[Score]]:
    """Also gives PyTorch's version. The folder has faulty/*.py and correct/*.py."""
    sources = [folder / port.parent.name / f"{port.stem}.py" for port in FAULTY + CORRECT]
    for source in sources:
        if not source.is_file():
            raise FileNotFoundError(f"the folder of PyTorch programs lacks {source}")
    command = [python, str(HERE / "anomaly_mode.py"), *map(str, sources)]
    output = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    scores = []
    for source, lines in zip(sources, output["lines"], strict=True):
        if source.parent.name == "correct":
            result = "quiet" if lines is None else "alarm"
        else:
            result = rank(culprit_of(source), [(source.name, line) for line in lines or []])
        scores.append(Score(source.stem, result, "no report" if lines is None else ""))
    return output["version"], scores
