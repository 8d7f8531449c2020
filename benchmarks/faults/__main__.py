"""The backward-error benchmark: does a report name the line to fix?"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.faults.corpus import RESULTS, Score, score_gradblame, score_pytorch
from benchmarks.faults.injected import Trial, run_trials

MISSES_SHOWN = 20


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(f"{cell!s:{n}}" for cell, n in zip(row, widths, strict=True)).rstrip())
    print()


def tally(items: Iterable[Score | Trial], results: Sequence[str]) -> list[int]:
    counts = Counter(item.result for item in items)
    return [counts[result] for result in results]


def print_corpus(engines: dict[str, list[Score]]) -> None:
    rows = [
        [scores[0].program, *(score.result for score in scores), scores[0].note]
        for scores in zip(*engines.values(), strict=True)
    ]
    print_table([["program", *engines, "gradblame's report"], *rows])
    results = [*RESULTS, "quiet", "alarm"]
    print_table([["", *results], *([name, *tally(s, results)] for name, s in engines.items())])


def print_injection(trials: list[Trial], seed: int) -> None:
    results = ["first", "named", "missed", "harmless"]
    faults = dict.fromkeys(trial.fault for trial in trials)
    rows = [[name, *tally((t for t in trials if t.fault == name), results)] for name in faults]
    print_table([["injected fault", *results], *rows, ["all", *tally(trials, results)]])
    harmful = [trial for trial in trials if trial.result != "harmless"]
    others = [trial for trial in harmful if trial.result != "first"]
    first = len(harmful) - len(others)
    print(f"Seed {seed}: the planted line came first for {first} of {len(harmful)} faults", end="")
    print(f" ({first / len(harmful):.1%}).")
    for trial in others[:MISSES_SHOWN]:
        print(f"  trial {trial.number} ({trial.fault}) {trial.result}: {trial.note}")
    if others:
        print(f"To see a report: build/benchmarks/faults/injection/inject show {seed} TRIAL")


def natural(text: str) -> int:
    if not 0 <= int(text) < 10**9:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 999999999")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="Meson's build folder")
    add("--count", type=natural, default=1200, help="faults to inject (default 1200)")
    add("--seed", type=natural, default=1, help="of the injected faults (default 1)")
    add("--json", type=Path, metavar="FILE", help="also write every result to this file")
    add("--pytorch", type=Path, metavar="FOLDER", help="also score the PyTorch programs in it")
    add("--python", default=sys.executable, help="a Python that has torch")
    options = parser.parse_args()

    programs = options.build.resolve() / "benchmarks/faults"
    engines = {"gradblame": score_gradblame(programs)}
    if options.pytorch:
        version, scores = score_pytorch(options.pytorch, options.python)
        engines[f"PyTorch {version}"] = scores
    print_corpus(engines)
    trials = run_trials(programs, options.seed, options.count)
    if trials:
        print_injection(trials, options.seed)
    if options.json:
        corpus = {name: [asdict(score) for score in scores] for name, scores in engines.items()}
        results = {"corpus": corpus, "seed": options.seed, "trials": list(map(asdict, trials))}
        options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"faults: {error}")
