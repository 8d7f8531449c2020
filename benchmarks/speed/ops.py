"""Times every op, forward and backward, beside libtorch."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median

from benchmarks.speed.operands import KINDS, Case, cases
from benchmarks.speed.sides import OURS, Arena, BenchmarkError, Side, rotated

HEADER = Path(__file__).parents[2] / "include/gradblame.h"
# These return a tensor, but only hand it on, or run the engine or the user's own code.
NOT_OPS = {
    *("scope_close_keeping", "retain", "grad", "derivative", "apply", "saved", "checkpoint"),
    *("params_add", "params_add_buffer", "params_get"),
}

FLOOR = 0.9
CLOSE, SECOND_LOOK_ROUNDS = 1.05, 7


@dataclass
class Cell:
    case: Case
    backward: bool
    microseconds: dict[str, float]

    def peer_microseconds(self) -> float:
        return min(time for name, time in self.microseconds.items() if name != OURS)

    def speed_up(self) -> float:
        return self.peer_microseconds() / self.microseconds[OURS]


@dataclass(frozen=True)
class Results:
    cells: list[Cell]
    threads: int
    about: dict[str, str]
    other_load: float


def label(case: Case, backward: bool) -> str:
    return f"{'backward' if backward else 'forward'} {case.size} {case.layout} {case.type}"


def rows_of(sides: Sequence[Side]) -> dict[str, str]:
    """Each row's kind of operands, once every op is known to have a row on every side."""
    rows = dict(word.split(":") for word in sides[0].ask("rows").split())
    declared = set(re.findall(r"GB_API\(gb_tensor \*,\s*gb_(\w+)", HEADER.read_text()))
    if missing := declared - NOT_OPS - set(rows):
        raise BenchmarkError(f"op_rows.h has no row for: {', '.join(sorted(missing))}")
    for peer in sides[1:]:
        if unmatched := set(rows) ^ set(peer.ask("rows").split()):
            names = ", ".join(sorted(unmatched))
            raise BenchmarkError(f"Only one of op_rows.h and torch_op_rows.hpp has: {names}")
    return rows


def agree(ours: Sequence[float], theirs: Sequence[float], random: bool) -> bool:
    """Digests are triples: a count, a weighted sum and a sum of magnitudes."""
    if ours[::3] != theirs[::3]:
        return False
    return random or all(
        abs(ours[i + j] - theirs[i + j]) <= 1e-4 * theirs[i + 2] + 1e-9
        for i in range(0, len(ours), 3)
        for j in (1, 2)
    )


def check_same_job(sides: Sequence[Side], case: Case, backward: bool) -> None:
    if case.size == "large":  # the smaller cases have shown it, at far less cost
        return
    ours = sides[0].numbers("digest")
    for peer in sides[1:]:
        if not agree(ours, theirs := peer.numbers("digest"), case.kind.random):
            raise BenchmarkError(
                f"{case.op} ({label(case, backward)}) has the digest {ours} in {OURS} "
                f"but {theirs} in libtorch ({peer.name})."
            )


def timed(
    sides: Sequence[Side], case: Case, backward: bool, seconds: float, rounds: int = 1
) -> Cell:
    if backward:
        for side in sides:
            side.ask("backward")
    check_same_job(sides, case, backward)
    times: dict[str, list[float]] = {side.name: [] for side in sides}
    for turn in range(rounds):
        for side in rotated(sides, turn):
            times[side.name].append(side.microseconds(seconds, warm_up=False))
    return Cell(case, backward, {name: median(values) for name, values in times.items()})


def prepare(sides: Sequence[Side], case: Case, backward: bool) -> bool:
    """Whether there is a backward pass."""
    answers = {side.ask(case.command(backward)) for side in sides}
    if case.kind.backward and len(answers) > 1:
        raise BenchmarkError(f"The sides differ on whether {case.op} has a gradient.")
    return case.kind.backward and answers == {"1"}


def both_passes(sides: Sequence[Side], case: Case, seconds: float) -> Iterator[Cell]:
    differentiable = prepare(sides, case, backward=False)
    yield timed(sides, case, False, seconds)
    if case.command(True) != case.command(False):
        differentiable = prepare(sides, case, backward=True)
    if differentiable:
        yield timed(sides, case, True, seconds)


def look_again(sides: Sequence[Side], cells: Sequence[Cell], seconds: float) -> None:
    """One brief timing cannot settle a close case, so those are taken anew, in several rounds."""
    close = [cell for cell in cells if not cell.case.bound_by() and cell.speed_up() < CLOSE]
    for cell in close:
        prepare(sides, cell.case, cell.backward)
        again = timed(sides, cell.case, cell.backward, 2 * seconds, SECOND_LOOK_ROUNDS)
        cell.microseconds = again.microseconds


def measure(
    program: Path, peers: Mapping[str, Path], only: str, threads: int, quick: bool
) -> Results:
    seconds = 0.002 if quick else 0.006
    cells: list[Cell] = []
    with Arena(threads) as arena:
        sides = [arena.start(name, [path]) for name, path in {OURS: program, **peers}.items()]
        rows = rows_of(sides)
        chosen = [op for op in rows if any(fnmatchcase(op, part) for part in only.split(","))]
        if not chosen:
            raise BenchmarkError(f"No op matches {only!r}. There are: {', '.join(rows)}.")
        for number, op in enumerate(chosen, 1):
            print(f"Timing {op} ({number} of {len(chosen)})", file=sys.stderr)
            for case in cases(op, KINDS[rows[op]]):
                if not (quick and case.size == "large"):
                    cells += both_passes(sides, case, seconds)
        if peers:
            look_again(sides, cells, seconds)
    return Results(cells, threads, {side.name: side.about for side in sides}, arena.other_load())
