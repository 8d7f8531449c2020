"""Installs libtorch outside the checkout, and compiles the peer programs against it."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.sides import BenchmarkError

HERE = Path(__file__).parent

# Neither is the faster on every CPU and workload.
PACKAGES = {
    "mkl": ["libtorch=2.14.1=cpu_mkl*"],
    "openblas": ["libtorch=2.13.0=cpu_generic*", "libblas=*=*openblas"],
}


def default_cache() -> Path:
    if chosen := os.environ.get("GRADBLAME_BENCH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gradblame"


def run(purpose: str, command: Sequence[str | Path]) -> None:
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        raise BenchmarkError(f"Could not {purpose}.")


def installed(cache: Path, peer: str) -> Path:
    prefix = cache / peer
    if (prefix / "lib/libtorch_cpu.so").exists():
        return prefix
    if not shutil.which("micromamba"):
        raise BenchmarkError(
            f"There is no libtorch in {prefix}, and no micromamba on PATH to install it with. "
            "Install micromamba, or make a conda-forge environment there with: "
            + " ".join(PACKAGES[peer])
        )
    print(f"Installing libtorch ({peer}) in {prefix}", file=sys.stderr)
    create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge"]
    run(f"install libtorch in {prefix}", [*create, "-p", prefix, *PACKAGES[peer]])
    return prefix


def compiled(cache: Path, peer: str, name: str) -> Path:
    """The program's file is named by all that goes into it, so it is compiled only once."""
    prefix = installed(cache, peer)
    flags = ["-std=c++20", "-O2", "-DAT_PER_OPERATOR_HEADERS"]
    for folder in ("include", "include/torch/csrc/api/include"):
        flags += ["-isystem", str(prefix / folder)]
    flags += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltorch_cpu", "-lc10"]
    source, harness = HERE / f"{name}.cpp", HERE / "harness.c"
    inputs = [source, harness, HERE / "harness.h"]
    inputs += [HERE / header for header in re.findall(r'#include "(.*)"', source.read_text())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs))
    digest.update(f"{flags}{(prefix / 'lib/libtorch_cpu.so').stat().st_mtime}".encode())
    program = cache / "programs" / f"{name}-{peer}-{digest.hexdigest()[:16]}"
    if program.exists():
        return program
    print(f"Compiling {source.name} against libtorch ({peer})", file=sys.stderr)
    program.parent.mkdir(exist_ok=True)
    unfinished = program.with_suffix(f".{os.getpid()}")
    harness_object = program.with_suffix(f".{os.getpid()}.o")
    run(f"compile {harness.name}", ["gcc", "-O3", "-c", harness, "-o", harness_object])
    run(f"compile {source.name}", ["g++", source, harness_object, *flags, "-o", unfinished])
    harness_object.unlink()
    return unfinished.replace(program)


def programs(cache: Path, name: str) -> dict[str, Path]:
    cache.mkdir(parents=True, exist_ok=True)
    return {peer: compiled(cache.resolve(), peer, name) for peer in PACKAGES}
