"""Rewrites reference.txt with PyTorch's answers for the rows of rows.h.

Usage: python3 tests/ops/write_reference.py build/tests/ops/write_requests

A request is a line of JSON, then the values of each operand and the weights as raw doubles, then a
line with its fingerprint. An answer is one line: "OP FINGERPRINT:", then either "refused" or the
output and, if that has a graph, the gradient of each float operand. The weights, repeated, are the
incoming gradient. A long tensor is stored as a few weighted sums of interleaved elements.
"""

import json
import math
import subprocess
import sys
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch

DTYPES = {"f32": torch.float32, "f64": torch.float64, "i64": torch.int64, "bool": torch.bool}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


def read_values(stream: IO[bytes], shape: list[int]) -> torch.Tensor:
    return torch.tensor(np.frombuffer(stream.read(8 * math.prod(shape)))).reshape(shape)


def read_operands(stream: IO[bytes], request: dict[str, Any]) -> list[torch.Tensor | None]:
    # gb_scalar takes the type that a Python float would have beside the other operands.
    kinds = [kind for kind, _ in request["operands"]]
    dtypes = DTYPES | {"scalar": torch.float64 if "f64" in kinds else torch.float32}
    return [
        None
        if kind == "none"
        else read_values(stream, shape).to(dtypes[kind]).requires_grad_(kind in ("f32", "f64"))
        for kind, shape in request["operands"]
    ]


def repeated(weights: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return weights[torch.arange(like.numel()) % len(weights)].reshape(like.shape)


def show(x: torch.Tensor, weights: torch.Tensor, request: dict[str, Any]) -> str:
    values = x.detach().double().flatten()
    if len(values) > request["longest"]:
        terms, buckets = values * repeated(weights, values), request["buckets"]
        values = torch.stack([terms[i::buckets].sum() for i in range(buckets)])
    digits = 7 if x.dtype == torch.float32 else 12
    heading = f"{NAMES[x.dtype]}[{','.join(map(str, x.shape))}]"
    return " ".join([heading, *(f"{value + 0.0:.{digits}g}" for value in values.tolist())])


def answer(stream: IO[bytes], request: dict[str, Any]) -> str:
    operands = read_operands(stream, request)
    weights = read_values(stream, [request["weights"]])
    reals = [float(text) for text in request["numbers"]]
    integers = [int(value) if math.isfinite(value) else 0 for value in reals]
    names: dict[str, Any] = {"torch": torch, "F": torch.nn.functional, "shape": integers}
    names.update(zip("abcd", (x if x is None else x.clone() for x in operands), strict=False))
    names.update(zip("ijkl", integers, strict=False))
    names.update(zip("xyz", reals, strict=False))
    try:
        results = [eval(request["expression"], names)]
    except (RuntimeError, IndexError, ValueError):
        return "refused"
    if results[0].requires_grad:
        leaves = [x for x in operands if x is not None and x.requires_grad]
        incoming = repeated(weights, results[0]).to(results[0].dtype)
        results += torch.autograd.grad(results[0], leaves, incoming, materialize_grads=True)
    return " ".join(show(x, weights, request) for x in results)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.backends.mkldnn.set_flags(False)  # its answers vary by CPU: gelu(inf) is NaN with AVX-512
    answers = {}
    with subprocess.Popen([sys.argv[1]], stdout=subprocess.PIPE) as process:
        assert process.stdout
        while line := process.stdout.readline():
            request = json.loads(line)
            text = answer(process.stdout, request)
            answers[f"{request['op']} {process.stdout.readline().decode().strip()}"] = text
    if process.returncode:
        sys.exit(f"{sys.argv[1]} failed; reference.txt is unchanged.")
    version = torch.__version__.split("+")[0]
    lines = [f"Written by write_reference.py with PyTorch {version}\n"]
    lines += [f"{key}: {text}\n" for key, text in answers.items()]
    Path(__file__).with_name("reference.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
