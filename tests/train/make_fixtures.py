"""Writes fixtures/ with PyTorch. It needs torch and safetensors; the tests need neither."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.optim import SGD, AdamW, Optimizer

FOLDER = Path(__file__).with_name("fixtures")
STEPS, SIZE = 6, 37

# optimisers.c has the same settings, halves the rate before step 3, and gives step 1 no gradient.
OPTIMISERS: dict[str, Callable[[list[torch.Tensor]], Optimizer]] = {
    "sgd": lambda p: SGD(p, 0.1),
    "sgd_with": lambda p: SGD(p, 0.1, momentum=0.9, weight_decay=0.05),
    "adamw": lambda p: AdamW(p, 0.1),
    "adamw_with": lambda p: AdamW(p, 0.1, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.2),
}


def optimiser_results() -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    initial, gradients = torch.randn(SIZE).double(), torch.randn(STEPS, SIZE).double()
    results = {"initial": initial, "gradients": gradients}
    for name, make in OPTIMISERS.items():
        w = initial.clone().requires_grad_()
        optimiser = make([w])
        for step in range(STEPS):
            w.grad = None if step == 1 else gradients[step].clone()
            if step == 3:
                optimiser.param_groups[0]["lr"] /= 2
            optimiser.step()
        results[name] = w.detach()

    a, b = initial.clone().requires_grad_(), initial.clone().requires_grad_()
    a.grad, b.grad = gradients[0].clone(), gradients[1].clone()
    results["norm"] = torch.nn.utils.clip_grad_norm_([a, b], 0.5)
    results["clipped"] = torch.stack([a.grad, b.grad])
    return results


def every_type() -> dict[str, torch.Tensor]:
    tensors = {"bool": torch.tensor([True, False, True]), "empty": torch.zeros(0, 3)}
    tensors["gewicht.größe"] = torch.tensor(7.0)
    for name in "float64", "float32", "float16", "bfloat16":
        values = [[1.5, -0.25, 0], [2**-20, float("inf"), float("nan")]]
        tensors[name] = torch.tensor(values, dtype=getattr(torch, name))
    for name in "int64", "int32", "int16", "int8":
        dtype = getattr(torch, name)
        tensors[name] = torch.tensor([torch.iinfo(dtype).min, -1, 100], dtype=dtype)
    for name in "uint64", "uint32", "uint16", "uint8":
        dtype = getattr(torch, name)
        tensors[name] = torch.tensor([min(torch.iinfo(dtype).max, 2**62), 1], dtype=dtype)
    return tensors


if __name__ == "__main__":
    save_file(optimiser_results(), FOLDER / "optimisers.safetensors")
    save_file(every_type(), FOLDER / "types.safetensors", {"format": "pt"})
