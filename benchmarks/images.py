"""Feature extraction and fine-tuning, from files, beside the plain float32 loops. It uses a GPU if there is one."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import open_clip
import timm
import torch
from PIL import Image
from torchvision.transforms.v2 import functional as vision

from benchmarks.timing import seconds, show
from ecp.datasets.images import model_input
from ecp.models.backbones import BACKBONES
from ecp.models.cnn import Network
from ecp.models.device import best_device, fast_dtype
from ecp.models.encoders import Encoder
from ecp.models.features import encode
from ecp.models.finetuning import BATCH, Trainer
from ecp.models.recipes import Recipe
from ecp.runs.gallery import samples

DEVICE = best_device()
COUNT, LABELS = 64 if DEVICE.type == "cpu" else 2048, 14


def batches(paths):
    """Sixteen at a time: on a CPU, larger batches would slow the plain loop down."""
    for start in range(0, len(paths), BATCH):
        pictures = [Image.open(path).convert("RGB").resize((224, 224)) for path in paths[start : start + BATCH]]
        yield (torch.stack([vision.pil_to_tensor(picture) for picture in pictures]) / 255).to(DEVICE)


@torch.inference_mode()
def plain_features(network, paths):
    return torch.cat([network(x) for x in batches(paths)]).cpu()


def plain_epoch(network, optimiser, paths):
    for x in batches(paths):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            network(x), torch.zeros(len(x), LABELS, device=DEVICE)
        ).backward()
        optimiser.step()
    return network.get_classifier().bias.cpu()


def main(folder):
    paths, pictures = (
        [Path(folder, f"{number}.jpg") for number in range(COUNT)],
        [Image.open(one.path) for one in samples()],
    )
    for number, path in enumerate(paths):
        pictures[number % len(pictures)].resize((256, 256)).rotate(number).save(path)
    print(f"{COUNT} images on {DEVICE.type}, in {fast_dtype()}")
    for name, spec in BACKBONES.items():
        clip = spec.library == "open_clip"
        plain = (
            open_clip.create_model(*spec.name.split("/")).visual
            if clip
            else timm.create_model(spec.name, True, num_classes=LABELS)
        )
        plain, fast = plain.to(DEVICE).eval(), encode(paths[:8], name)
        exact = Encoder(spec, torch.float32).features(np.stack([model_input(path) for path in paths[:8]]))
        cosine = torch.cosine_similarity(torch.tensor(fast), torch.tensor(exact)).min()
        theirs = seconds(partial(plain_features, plain, paths), 3)
        show(
            f"{spec.title}, features",
            seconds(partial(encode, paths, name), 3),
            f"cosine to float32 {cosine:.4f}",
            plain=theirs,
        )
        if not clip:
            trainer = Trainer(name, Network(name, LABELS, pretrained=True), Recipe())
            ours = partial(trainer.epoch, labels=np.zeros((COUNT, LABELS), bool), learned=np.ones(LABELS, bool))
            peer = partial(plain_epoch, plain.train(), torch.optim.Adam(plain.parameters()))
            ours(paths), peer(paths[:BATCH])  # the first steps set kernels up
            show(f"{spec.title}, one epoch", seconds(partial(ours, paths), 2), plain=seconds(partial(peer, paths), 2))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)
