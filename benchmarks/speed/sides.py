"""The programs under comparison, as processes that answer commands (see harness.h)."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

OURS = "gradblame"


class BenchmarkError(Exception):
    """Its message is all that the user needs."""


def environment(name: str, threads: int) -> dict[str, str]:
    """This one, less whatever would move a side off its defaults, and with the thread count."""
    tuning = re.compile(r"OPENBLAS_|GOTO_|MKL_|G?OMP_|KMP_|GRADBLAME_(?!KERNELS)")
    kept = {key: value for key, value in os.environ.items() if not tuning.match(key)}
    if name == OURS:
        return kept | {"GRADBLAME_THREADS": str(threads)}
    return kept | {f"{pool}_NUM_THREADS": str(threads) for pool in ("OMP", "MKL", "OPENBLAS")}


class Side:
    """It is stopped between commands, so that its idle threads cannot spin on another's time."""

    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self.name = name
        self.process = process
        self.about = self.ask("about")

    def answers(self, commands: Sequence[str]) -> list[str]:
        """Runs the commands without a pause."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), "".join(f"{c}\n" for c in commands).encode())
        lines = [self.process.stdout.readline() for _ in commands]
        if "" in lines:
            status, command = self.process.wait(), commands[lines.index("")]
            raise BenchmarkError(f"{self.name} ended with status {status} at: {command}")
        self.process.send_signal(signal.SIGSTOP)
        return [line.strip() for line in lines]

    def ask(self, *commands: str) -> str:
        return self.answers(commands)[-1]

    def numbers(self, command: str) -> list[float]:
        return [float(word) for word in self.ask(command).split()]

    def microseconds(self, seconds: float, warm_up: bool = True) -> float:
        before = [f"time {seconds / 10}"] if warm_up else []
        return float(self.ask(*before, f"time {seconds}")) * 1e6

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def others_cpu_seconds() -> float:
    """All that the machine has used or had stolen, less ours and our finished children's."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    idle = ticks[3] + ticks[4]
    return (sum(ticks) - idle) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


class Arena(ExitStack):
    """Sides that share a thread count and a temporary folder, and that end with it."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self.threads = threads
        self.folder = self.enter_context(TemporaryDirectory(prefix="gradblame-bench-"))
        self.start_time, self.start_others = time.monotonic(), others_cpu_seconds()

    def other_load(self) -> float:
        """Once the sides have ended: how many CPUs other work kept busy meanwhile."""
        return (others_cpu_seconds() - self.start_others) / (time.monotonic() - self.start_time)

    def start(self, name: str, command: Sequence[str | Path]) -> Side:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=environment(name, self.threads),
        )
        self.enter_context(process)
        self.callback(process.kill)
        return Side(name, process)


def rotated(sides: Sequence[Side], turn: int) -> list[Side]:
    """So that no side always runs first."""
    first = turn % len(sides)
    return [*sides[first:], *sides[:first]]
