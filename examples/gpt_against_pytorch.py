"""Trains gpt.c and the same model in PyTorch from the same weights and batches, and compares.

usage: python gpt_against_pytorch.py GPT_PROGRAM TEXT_FILE    (needs torch and safetensors)
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

LAYERS, HEADS, WIDTH, CONTEXT, BATCH = 4, 4, 128, 64, 16
STEPS, TOLERANCE = 20, 1e-4


def new_block() -> nn.ModuleDict:
    return nn.ModuleDict(
        {
            "attention_norm": nn.LayerNorm(WIDTH),
            "qkv": nn.Linear(WIDTH, 3 * WIDTH),
            "attention_out": nn.Linear(WIDTH, WIDTH),
            "mlp_norm": nn.LayerNorm(WIDTH),
            "mlp_in": nn.Linear(WIDTH, 4 * WIDTH),
            "mlp_out": nn.Linear(4 * WIDTH, WIDTH),
        }
    )


def new_model(vocabulary: torch.Tensor) -> nn.ModuleDict:
    model = nn.ModuleDict(
        {
            "tokens": nn.Embedding(len(vocabulary), WIDTH),
            "positions": nn.Embedding(CONTEXT, WIDTH),
            "blocks": nn.ModuleList(new_block() for _ in range(LAYERS)),
            "final_norm": nn.LayerNorm(WIDTH),
        }
    )
    model.register_buffer("vocabulary", vocabulary)
    nn.init.normal_(model.tokens.weight, std=0.02)
    nn.init.normal_(model.positions.weight, std=0.02)
    return model


def loss_of(model: nn.ModuleDict, windows: torch.Tensor) -> torch.Tensor:
    x = model.tokens(windows[:, :-1]) + model.positions.weight
    for block in model.blocks:
        qkv = block.qkv(block.attention_norm(x)).reshape(BATCH, CONTEXT, 3, HEADS, -1)
        heads = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + block.attention_out(heads.transpose(1, 2).reshape(x.shape))
        x = x + block.mlp_out(functional.gelu(block.mlp_in(block.mlp_norm(x))))
    logits = functional.linear(model.final_norm(x), model.tokens.weight)
    return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def train(model: nn.ModuleDict, batches: torch.Tensor) -> list[float]:
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    losses = []
    for windows in batches:
        loss = loss_of(model, windows)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    return losses


def main(program: str, text_file: str) -> bool:
    torch.manual_seed(0)
    text = Path(text_file).read_text(encoding="utf-8").replace("\ufeff", "")
    vocabulary, ids = torch.tensor([ord(c) for c in text]).unique(return_inverse=True)
    starts = torch.randint(len(ids) - CONTEXT, (STEPS + 1, BATCH, 1))
    batches = ids[starts + torch.arange(CONTEXT + 1)]
    model, loaded = new_model(vocabulary), new_model(vocabulary)

    with tempfile.TemporaryDirectory() as folder:
        start, run = f"{folder}/start.safetensors", f"{folder}/run.safetensors"
        save_file({**model.state_dict(), "batches": batches}, start)
        options = [f"--weights={start}", f"--batches={start}", f"--run={run}", f"--steps={STEPS}"]
        command = [program, *options, "--log-every=1", "--sample=0", text_file]
        output = subprocess.check_output(command, text=True)
        saved = load_file(run)
        loaded.load_state_dict({k: v for k, v in saved.items() if not k.startswith("gradblame.")})

    ours = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    rows = list(zip(map(str, range(1, STEPS + 1)), ours, train(model, batches[:-1]), strict=True))
    rows.append(("saved", loss_of(loaded, batches[-1]).item(), loss_of(model, batches[-1]).item()))
    print(" step  gradblame    PyTorch")
    for step, a, b in rows:
        print(f"{step:>5} {a:10.6f} {b:10.6f}")
    print(f"largest difference {max(abs(a - b) for _, a, b in rows):.1e}")
    return all(abs(a - b) <= TOLERANCE for _, a, b in rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1], sys.argv[2]) else 1)
