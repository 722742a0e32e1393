"""Where torch computes."""

import torch


def best_device() -> torch.device:
    """CUDA, MPS or the CPU, whichever is there."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
