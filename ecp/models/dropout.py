"""A wide, heavily regularised MLP: input noise, dropout, weight decay and a one-cycle learning rate."""

import math

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Params
from ecp.conformal.stacking import sigmoid

WIDTH, BATCH, STEPS = 512, 128, 400


def fit(name: str, x: Floats, y: Bools, seed: int) -> Params:
    import torch
    from torch import nn

    from ecp.models.device import best_device, mixed_precision

    torch.manual_seed(seed)
    hidden, output = nn.Linear(x.shape[1], WIDTH), nn.Linear(WIDTH, y.shape[1])
    nn.init.zeros_(output.weight)
    output.bias.data = torch.tensor((y.sum(axis=0) + 0.5) / (len(y) + 1)).logit().float()
    network = nn.Sequential(hidden, nn.GELU("tanh"), nn.Dropout(0.5), output).to(best_device())
    inputs, targets = (torch.tensor(array, device=best_device()) for array in (x, y))
    batch = max(BATCH, len(x) // 200)
    batches = math.ceil(len(x) / batch)
    epochs, rate = int(np.clip(STEPS // batches, 15, 40)), 2e-3 * min(1, math.sqrt(500 / x.shape[1]))
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, epochs * batches, pct_start=0.15)
    noise = 0.7 * torch.randn(4 * batch, x.shape[1], device=best_device())  # drawing afresh would take most of the time
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            with mixed_precision():
                logits = network(inputs[rows] + noise[torch.randint(len(noise), rows.shape)].roll(int(rows[0]), 1))
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits.float(), targets[rows].float(), reduction="sum").div(len(rows)).backward()
            optimiser.step()
            schedule.step()
    return {key: value.half().cpu().numpy() for key, value in network.state_dict().items()}


def score(name: str, weights: Params, x: Floats) -> Floats:
    """In NumPy, so that applying this member needs no torch."""
    w = {key: value.astype(np.float32) for key, value in weights.items()}
    z = x @ w["0.weight"].T + w["0.bias"]
    hidden = z / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z * z * z)))
    return sigmoid(hidden @ w["3.weight"].T + w["3.bias"])
