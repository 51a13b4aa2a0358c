#!/usr/bin/env python3
"""Feeds a training loop with random crops of a folder of slides, which stay compressed on the GPU.

With PyTorch it trains a small network to tell the slides apart. Without, the same batches are NumPy arrays, and the
loop only sums them up. With no GPU it all runs on the CPU.
"""

from __future__ import annotations

import argparse
import collections
import importlib
import importlib.util
import pathlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import j2k

IN_FLIGHT = 3
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALISED: dict[str, Any] = {"scale": list(1 / (255 * DEVIATION)), "offset": list(-MEAN / DEVIATION)}


def batches(slides: list[j2k.Container], buffers: list[Any], steps: int) -> Iterator[tuple[Any, Any]]:
    """Gives pixels and labels, while the next batches are decoded into the other buffers.

    A buffer is written in the order of the default stream, and so only after the step that has last read it.
    """
    random = np.random.default_rng(0)
    count, _, side, _ = buffers[0].shape
    sizes = np.array([slide.levels[0] for slide in slides])
    in_flight: collections.deque[tuple[j2k.Ticket, Any]] = collections.deque()
    for step in range(steps):
        labels = random.integers(len(slides), size=count)
        sides = random.integers(side, 2 * side, size=(count, 1)).repeat(2, axis=1)
        regions = np.hstack([random.integers(np.maximum(sizes[labels] - sides, 0) + 1), sides])
        sources, out = [slides[label] for label in labels], buffers[step % len(buffers)]
        ticket = j2k.submit_read(
            sources, regions, size=(side, side), out=out, layout="planar", pixel_format="rgb", rescale=8, **NORMALISED
        )
        in_flight.append((ticket, labels))
        while len(in_flight) == len(buffers) or (in_flight and step == steps - 1):
            ticket, labels = in_flight.popleft()
            yield ticket.wait(), labels


def with_torch(shape: tuple[int, ...], classes: int) -> tuple[list[Any], Callable[[Any, Any], Any]]:
    """The buffers, and a step that gives its loss."""
    torch = importlib.import_module("torch")
    device, nn = "cuda" if torch.cuda.is_available() else "cpu", torch.nn
    layers = nn.Conv2d(3, 16, 5, stride=4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, classes)
    model = nn.Sequential(*layers).to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def step(pixels: Any, labels: Any) -> Any:
        loss = nn.functional.cross_entropy(model(pixels), torch.as_tensor(labels, device=device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return [torch.empty(shape, device=device) for _ in range(IN_FLIGHT)], step


def with_numpy(shape: tuple[int, ...], _classes: int) -> tuple[list[Any], Callable[[Any, Any], Any]]:
    return [np.empty(shape, np.float32) for _ in range(IN_FLIGHT)], lambda pixels, _labels: np.square(pixels).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--side", type=int, default=224)
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.folder.iterdir() if path.suffix in (".svs", ".tif", ".tiff", ".dcm"))
    if not paths or arguments.steps < 1:
        parser.error("there must be a slide in the folder, and a step to take")
    slides = [j2k.open(path, resident=True) for path in paths]
    print(f"{len(slides)} slides take {sum(slide.resident_bytes for slide in slides):,} bytes")

    make = with_torch if importlib.util.find_spec("torch") else with_numpy
    buffers, step = make((arguments.batch, 3, arguments.side, arguments.side), len(slides))
    losses = [step(pixels, labels) for pixels, labels in batches(slides, buffers, arguments.steps)]
    print(f"{len(losses)} steps; the last loss is {float(losses[-1]):.3f}")


if __name__ == "__main__":
    main()
