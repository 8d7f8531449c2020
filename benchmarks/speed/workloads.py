"""Times the seven workloads, beside libtorch and under each diagnostic setting."""

import math
import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

from benchmarks.speed.sides import OURS, Arena, BenchmarkError, Side, rotated

# The speed-up over the faster peer, and the most that the default diagnostics may cost.
TARGETS = {
    "chain": (25, 0.20),
    "tiny": (5, 0.05),
    "pinn": (2.5, 0.05),
    "mlp": (1.1, 0.04),
    "lstm": (2.2, 0.06),
    "cnn": (2.5, 0.03),
    "gpt": (1.15, 0.03),
}


def setting_name(level: int, checks: bool) -> str:
    return f"level {level}, checks {'on' if checks else 'off'}"


SETTINGS = {
    setting_name(level, checks): f"diagnostics {level} {checks:d}"
    for checks in (False, True)
    for level in range(4)
}
BARE, DEFAULTS = setting_name(0, False), setting_name(3, True)

CHECKED_STEPS = 4
TOLERANCES = {"loss": 1e-5, "gradient norm": 1e-3, "parameter norm": 1e-5}


@dataclass(frozen=True)
class Effort:
    rounds: int
    round_seconds: float
    anomaly_seconds: float
    setting_seconds: tuple[float, float]  # the least and the most; long steps need more


FULL = Effort(rounds=15, round_seconds=0.1, anomaly_seconds=0.6, setting_seconds=(1.5, 5))
QUICK = Effort(rounds=5, round_seconds=0.04, anomaly_seconds=0, setting_seconds=(0.3, 1))


@dataclass(frozen=True)
class Samples:
    median: float
    quartile_range: float | None
    rounds: list[float]

    @staticmethod
    def of(rounds: list[float]) -> "Samples":
        if len(rounds) == 1:
            return Samples(rounds[0], None, rounds)
        low, middle, high = quantiles(rounds, method="inclusive")
        return Samples(middle, high - low, [float(f"{value:.5g}") for value in rounds])


@dataclass
class Cell:
    """One workload at one thread count. Most fields hold a value for each side."""

    workload: str
    threads: int
    about: dict[str, str]
    microseconds: dict[str, Samples]
    peak_megabytes: dict[str, float]
    cost_over_bare: dict[str, Samples]  # for each setting, as a fraction
    anomaly_microseconds: dict[str, Samples]
    other_load: float
    peak_megabytes_at_ten_times_the_batch: dict[str, float] = field(default_factory=dict)
    speed_up: float | None = None


@dataclass(frozen=True)
class Contest:
    program: Path
    peers: Mapping[str, Path]
    workload: str
    sizes: Sequence[str]
    threads: int


def start(arena: Arena, contest: Contest, *more_sizes: str) -> tuple[list[Side], int]:
    """Every side, ours first, after the same first steps; and the batch size."""
    name = contest.workload
    ours = arena.start(OURS, [contest.program, name, "serve", *contest.sizes, *more_sizes])
    batch, *for_twin = ours.ask("export").split()
    peers = [arena.start(peer, [path, name, *for_twin]) for peer, path in contest.peers.items()]
    for step in range(1, CHECKED_STEPS + 1):
        expected = ours.numbers("step")
        for peer in peers:
            for what, a, b in zip(TOLERANCES, expected, peer.numbers("step"), strict=True):
                if not math.isclose(a, b, rel_tol=TOLERANCES[what]):
                    raise BenchmarkError(
                        f"At step {step} of {name}, the {what} is {a} in {OURS} "
                        f"but {b} in libtorch ({peer.name})."
                    )
    return [ours, *peers], int(batch)


def turns_for(seconds: float) -> Iterator[int]:
    """At least one."""
    deadline, turn = time.monotonic() + seconds, 0
    while turn == 0 or time.monotonic() < deadline:
        yield turn
        turn += 1


def alternate(
    sides: Sequence[Side], turns: Iterable[int], seconds: float, warm_up: bool
) -> dict[str, Samples]:
    times: dict[str, list[float]] = {side.name: [] for side in sides}
    for turn in turns:
        for side in rotated(sides, turn):
            times[side.name].append(side.microseconds(seconds, warm_up))
    return {name: Samples.of(values) for name, values in times.items()}


def paired_ratio(a: Samples, b: Samples) -> float:
    """A shared machine's speed jumps about, so only times from the same round are compared."""
    return median(x / y for x, y in zip(a.rounds, b.rounds, strict=True))


def setting_costs(ours: Side, seconds: float) -> dict[str, Samples]:
    """Each sample is a ratio of two neighbouring spells of 2 ms (or of one step), so that slow
    drift cancels. Half of the pairs go to the defaults, which have a target."""
    others = [name for name in SETTINGS if name not in (BARE, DEFAULTS)]
    costs: dict[str, list[float]] = {name: [] for name in SETTINGS if name != BARE}
    shuffler = random.Random(0)
    ours.ask("time 0")
    for _ in turns_for(seconds):
        tried = others + [DEFAULTS] * len(others)
        shuffler.shuffle(tried)
        # Each bare spell serves the two beside it.
        order = [name for i in range(0, len(tried), 2) for name in (tried[i], BARE, tried[i + 1])]
        commands = [command for name in order for command in (SETTINGS[name], "time 0.002")]
        times = [float(answer) for answer in ours.answers(commands)[1::2]]
        for i in range(1, len(order), 3):
            for beside in (i - 1, i + 1):
                costs[order[beside]].append(times[beside] / times[i] - 1)
    return {name: Samples.of(values) for name, values in costs.items()}


def anomaly_times(peers: Sequence[Side], effort: Effort) -> dict[str, Samples]:
    if not peers or not effort.anomaly_seconds:
        return {}
    for peer in peers:
        peer.ask("anomaly")
    return alternate(peers, turns_for(effort.anomaly_seconds), 0, warm_up=False)


def measure(contest: Contest, effort: Effort, large_memory: bool) -> Cell:
    with Arena(contest.threads) as arena:
        sides, batch = start(arena, contest)
        times = alternate(sides, range(effort.rounds), effort.round_seconds, warm_up=True)
        memory = {side.name: side.peak_megabytes() for side in sides}  # before any setting changes
        least, most = effort.setting_seconds
        costs = setting_costs(sides[0], median([least, most, 500e-6 * times[OURS].median]))
        about = {side.name: side.about for side in sides}
        anomaly = anomaly_times(sides[1:], effort)
    load = arena.other_load()
    cell = Cell(contest.workload, contest.threads, about, times, memory, costs, anomaly, load)
    if contest.peers:
        cell.speed_up = min(paired_ratio(times[peer], times[OURS]) for peer in contest.peers)
    if large_memory:
        with Arena(contest.threads) as arena:
            for side in start(arena, contest, f"batch={10 * batch}")[0]:
                cell.peak_megabytes_at_ten_times_the_batch[side.name] = side.peak_megabytes()
    return cell
