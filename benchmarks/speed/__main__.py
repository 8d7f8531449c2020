"""Measures gradblame's speed and memory, on seven small models or op by op."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.speed import peers, workloads, workloads_report
from benchmarks.speed.report import Report
from benchmarks.speed.sides import BenchmarkError
from benchmarks.speed.sizes import SIZE_SETS


def thread_counts(text: str) -> list[int]:
    words = text.split(",")
    if not all(word.isdecimal() and 1 <= int(word) <= 256 for word in words):
        raise argparse.ArgumentTypeError("give counts from 1 to 256, such as 1 or 1,2")
    return sorted({int(word) for word in words})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--peers", action="store_true", help="also run two builds of libtorch, installing them")
    add("--only", metavar="NAMES", help="workloads, such as mlp,gpt")
    add("--threads", type=thread_counts, help="default: 1,2")
    add("--sizes", choices=SIZE_SETS, default="default", help="the models' sizes")
    add("--quick", action="store_true", help="shorter rounds, and no anomaly mode")
    add("--large-memory", action="store_true", help="also measure memory at ten times the batch")
    add("--out", type=Path, metavar="FOLDER", help="for the results; default: build/bench")
    add(
        "--cache",
        type=Path,
        default=peers.default_cache(),
        metavar="FOLDER",
        help="for libtorch; default: $GRADBLAME_BENCH_CACHE, or gradblame in the user's cache",
    )
    return parser.parse_args()


def run_workloads(options: argparse.Namespace, folder: Path) -> Report:
    known = list(workloads.TARGETS)
    names = list(dict.fromkeys(options.only.split(","))) if options.only else known
    if unknown := [name for name in names if name not in known]:
        raise BenchmarkError(f"There is no workload {unknown[0]!r}. There are: {', '.join(known)}.")
    twins = peers.programs(options.cache, "torch_workload") if options.peers else {}
    effort = workloads.QUICK if options.quick else workloads.FULL
    cells = []
    for name in names:
        sizes = SIZE_SETS[options.sizes].get(name, "").split()
        for threads in options.threads or [1, 2]:
            print(f"Timing {name} at {workloads_report.threads_text(threads)}", file=sys.stderr)
            contest = workloads.Contest(folder / "workload", twins, name, sizes, threads)
            cells.append(workloads.measure(contest, effort, options.large_memory))
    return workloads_report.report(cells, options.sizes)


def main() -> None:
    options = parse_options()
    out: Path = options.out or options.build / "bench"
    out.mkdir(parents=True, exist_ok=True)
    folder = options.build.resolve() / "benchmarks/speed"
    report = run_workloads(options, folder)
    stem = "workloads" if options.sizes == "default" else f"workloads-{options.sizes}"
    print(report.markdown)
    texts = {
        "md": f"{report.markdown}\n",
        "json": f"{json.dumps(report.data)}\n",
        "svg": report.svg,
    }
    for suffix, text in texts.items():
        path = out / f"{stem}.{suffix}"
        if text:
            path.write_text(text, encoding="utf-8")
            print(f"Wrote {path}", file=sys.stderr)
        else:
            path.unlink(missing_ok=True)  # an earlier run's


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
