"""Measures gradblame's speed and memory, on seven small models or op by op."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.speed import ops, ops_report, peers, workloads, workloads_report
from benchmarks.speed.report import Report, threads_text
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
    add("--ops", action="store_true", help="time every op, not the workloads")
    add("--only", metavar="NAMES", help="workloads (mlp,gpt), or patterns of ops (add,'*pool*')")
    add("--cases", action="store_true", help="with --ops: list every case, not each op's worst")
    add("--threads", type=thread_counts, help="default: 1,2, or 1 with --ops")
    add("--sizes", choices=SIZE_SETS, default="default", help="the models' sizes")
    add("--quick", action="store_true", help="shorter rounds; no anomaly mode, and no large ops")
    add("--large-memory", action="store_true", help="also measure memory at ten times the batch")
    add("--out", type=Path, metavar="FOLDER", help="for the results; default: build/bench")
    add(
        "--cache",
        type=Path,
        default=peers.default_cache(),
        metavar="FOLDER",
        help="for libtorch; default: $GRADBLAME_BENCH_CACHE, or gradblame in the user's cache",
    )
    options = parser.parse_args()
    if options.ops and (options.large_memory or options.sizes != "default"):
        parser.error("--sizes and --large-memory apply to the workloads, not to --ops")
    if options.cases and not options.ops:
        parser.error("--cases needs --ops")
    return options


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
            print(f"Timing {name} at {threads_text(threads)}", file=sys.stderr)
            contest = workloads.Contest(folder / "workload", twins, name, sizes, threads)
            cells.append(workloads.measure(contest, effort, options.large_memory))
    return workloads_report.report(cells, options.sizes)


def run_ops(options: argparse.Namespace, folder: Path) -> Report:
    twins = peers.programs(options.cache, "torch_ops") if options.peers else {}
    runs = [
        ops.measure(folder / "ops", twins, options.only or "*", threads, options.quick)
        for threads in options.threads or [1]
    ]
    return ops_report.report(runs, options.cases)


def main() -> None:
    options = parse_options()
    out: Path = options.out or options.build / "bench"
    out.mkdir(parents=True, exist_ok=True)
    folder = options.build.resolve() / "benchmarks/speed"
    report = (run_ops if options.ops else run_workloads)(options, folder)
    stem = "ops" if options.ops else "workloads"
    if options.sizes != "default":
        stem += f"-{options.sizes}"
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
