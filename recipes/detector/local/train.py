"""Train the speech detector's network on fresh mixtures, and write its weights as spkv reads them."""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from mixtures import STEPS, Folder, Mixer
from torch import Tensor, nn

from spkv.core.arrays import group_rows
from spkv.core.speech.inputs import INPUTS, RATE, network_inputs
from spkv.errors import SpkvError
from spkv.io.datadir.recordings import read_recordings
from spkv.scripting import atomic_path, in_parallel, read_audio, script

CHANNELS = 64
DILATIONS = (1, 2, 4, 8, 16, 32, 1)
LONGEST_PIECE = 20 * RATE  # long recordings are cut, so that each second is drawn about as often
FRESH = 32  # new mixtures for each update; the rest of a batch was seen before
INPUT_CENTRE = -7.0  # about the mean of the inputs


class Layer(nn.Sequential):
    def __init__(self, inputs: int, taps: int = 1, dilation: int = 1) -> None:
        convolution = nn.Conv1d(inputs, CHANNELS, taps, padding="same", dilation=dilation, bias=False)
        super().__init__(convolution, nn.BatchNorm1d(CHANNELS), nn.ReLU())

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights and biases of one convolution that includes the batch normalisation."""
        convolution, norm, _ = self
        scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        return convolution.weight * scale[:, None, None], norm.bias - norm.running_mean * scale

    def unfold(self, weights: Tensor, biases: Tensor) -> None:
        """The reverse of `folded`. The next batch sets the normalisation, so that it changes nothing."""
        convolution, norm, _ = self
        convolution.weight.data.copy_(weights)

        def undo_normalisation(_: nn.Module, inputs: tuple[Tensor]) -> None:
            norm.weight.data = torch.sqrt(inputs[0].detach().var((0, 2)) + norm.eps)
            norm.bias.data = inputs[0].detach().mean((0, 2)) + biases
            hook.remove()

        hook = norm.register_forward_pre_hook(undo_normalisation)


class Network(nn.Module):
    """The twin of `spkv.core.speech.network.Network`."""

    def __init__(self) -> None:
        super().__init__()
        self.spectrum, self.step = Layer(INPUTS), Layer(2 * CHANNELS)
        self.context = nn.ModuleList(Layer(CHANNELS, 3, dilation) for dilation in DILATIONS)
        self.output = nn.Conv1d(CHANNELS, 1, 1)

    def forward(self, halves: Tensor) -> Tensor:
        """(clips, 2, INPUTS, steps) to log odds (clips, steps)."""
        hidden = self.spectrum(halves.flatten(0, 1) - INPUT_CENTRE)
        hidden = self.step(hidden.reshape(len(halves), 2 * CHANNELS, -1))
        for layer in self.context:
            hidden = hidden + layer(hidden)
        return self.output(hidden)[:, 0]

    def start_from(self, path: Path, device: str) -> None:
        saved = {name: torch.tensor(values, device=device) for name, values in np.load(path).items()}
        weights, biases = saved["spectrum_weights"], saved["spectrum_biases"]
        self.spectrum.unfold(weights, biases + INPUT_CENTRE * weights.sum((1, 2)))
        self.step.unfold(saved["step_weights"], saved["step_biases"])
        for layer, *pair in zip(self.context, saved["context_weights"], saved["context_biases"], strict=True):
            layer.unfold(*pair)
        self.output.load_state_dict({"weight": saved["output_weights"], "bias": saved["output_biases"]})

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        weights, biases = self.spectrum.folded()
        layers = {
            "spectrum": (weights, biases - INPUT_CENTRE * weights.sum((1, 2))),
            "step": self.step.folded(),
            "context": map(torch.stack, zip(*(layer.folded() for layer in self.context), strict=True)),
            "output": (self.output.weight, self.output.bias),
        }
        return {"dilations": np.array(DILATIONS)} | {
            f"{name}_{part}": values.cpu().numpy()
            for name, pair in layers.items()
            for part, values in zip(("weights", "biases"), pair, strict=True)
        }


class Mixtures(torch.utils.data.Dataset):
    def __init__(self, mixer: Mixer, count: int, seed: int) -> None:
        self.mixer, self.count, self.seed = mixer, count, seed

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        samples, labels = self.mixer.mixture(np.random.default_rng([self.seed, number]))
        return np.stack(network_inputs(samples))[:, :, :STEPS].astype(np.float16), labels


def read_groups(folder: Path) -> list[Folder]:
    """The recordings in each subfolder, and those in none."""
    data = read_recordings([folder])
    sources = [utterance.source.path for utterance in data.utterances]
    recordings = list(in_parallel(partial(read_audio, rate=RATE, channel="mix"), sources, folder.name))
    groups = []
    for name, rows in zip(*group_rows(data.items.label_or_blank("speaker")), strict=True):
        whole = [recordings[row] for row in rows]
        pieces = [piece for each in whole for piece in np.array_split(each, len(each) // LONGEST_PIECE + 1)]
        if pieces := [piece for piece in pieces if len(piece) > RATE // 10 and piece.any()]:
            print(f"{folder / name}: {sum(map(len, pieces)) / RATE / 60:.1f} minutes", file=sys.stderr)
            groups.append(pieces)
    if not groups:
        raise SpkvError(f"{folder} holds only silence.")
    return groups


def batches(mixtures: Mixtures, size: int, device: str) -> Iterator[tuple[Tensor, Tensor]]:
    """Mixing is slower than learning, so each mixture is drawn several times from a ring of recent ones."""
    room = min(len(mixtures), 200 * size)
    inputs = torch.empty((room, 2, INPUTS, STEPS), dtype=torch.float16, device=device)
    labels = torch.empty((room, STEPS), device=device)
    loader = torch.utils.data.DataLoader(mixtures, FRESH, num_workers=max(1, os.cpu_count() - 1))
    for update, (new_inputs, new_labels) in enumerate(loader):
        at = update * FRESH % room
        inputs[at : at + FRESH], labels[at : at + FRESH] = new_inputs.to(device), new_labels.to(device)
        rows = torch.randint(min((update + 1) * FRESH, room), (size,), device=device)
        # Some batches are as short as a single word.
        steps = (25, 50, 100, STEPS, STEPS, STEPS, STEPS)[update % 7]
        first = int(torch.randint(STEPS - steps + 1, ()))
        yield inputs[rows, :, :, first : first + steps].float(), labels[rows, first : first + steps]


def train(mixer: Mixer, updates: int, batch: int, seed: int, start: Path | None) -> Network:
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = Network().to(device)
    if start:
        network.start_from(start, device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 1.5e-3 if start else 6e-3, total_steps=updates, pct_start=0.05
    )
    recent = torch.zeros((), device=device)
    for update, (inputs, labels) in enumerate(
        batches(Mixtures(mixer, updates * FRESH, seed), batch, device), 1
    ):
        loss = nn.functional.binary_cross_entropy_with_logits(network(inputs), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        recent += loss.detach()
        if update % 500 == 0:
            print(f"update {update}: loss {recent.item() / 500:.4f}", file=sys.stderr)
            recent.zero_()
    return network.eval()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--music", type=Path, help="one more folder with no speech")
    parser.add_argument("--init", type=Path, help="weights to start from")
    parser.add_argument("--updates", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True, choices=range(FRESH, 1025, FRESH), metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    for name in ("speech", "sounds", "weights"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    with script():
        others = read_groups(given.sounds) + (read_groups(given.music) if given.music else [])
        network = train(
            Mixer(read_groups(given.speech), others), given.updates, given.batch, given.seed, given.init
        )
        with atomic_path(given.weights) as temporary, temporary.open("wb") as file:
            np.savez(file, **network.arrays())
