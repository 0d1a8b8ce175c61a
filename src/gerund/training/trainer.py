"""Epochs until the validation loss stops falling, picking up where an earlier run ended."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from gerund.errors import ModelError
from gerund.messages import notice
from gerund.observers.observer_file import Card
from gerund.observers.transformer import CaptionTransformer
from gerund.training.epochs import learn, mean_loss
from gerund.training.examples import Example
from gerund.training.options import TrainingOptions
from gerund.training.workshop import Workshop


def is_finished(losses: Sequence[float], options: TrainingOptions) -> bool:
    since_best = len(losses) - 1 - losses.index(min(losses)) if losses else 0
    return len(losses) >= options.epochs or since_best >= options.patience


@torch.random.fork_rng(devices=[])  # The caller's random numbers go on as they would have.
def train(
    card: Card,
    training: Sequence[Example],
    validation: Sequence[Example],
    workshop: Workshop,
    options: TrainingOptions,
    device: str,
) -> None:
    torch.manual_seed(options.seed)
    network, losses = CaptionTransformer(card).to(device), workshop.losses
    optimiser = torch.optim.AdamW(network.parameters(), options.learning_rate)
    if losses:
        notice(f"resuming after epoch {len(losses)}")
        workshop.restore(network, optimiser)
    else:
        workshop.save_state(network, optimiser)  # From now on the folder is this run's.
    while not is_finished(losses, options):
        epoch = len(losses) + 1
        # Each epoch has its own seed, so that a resumed run gives the same weights.
        torch.manual_seed(options.seed * 100_003 + epoch)
        learn(network, optimiser, training, options.batch_size, f"Epoch {epoch}")
        loss = mean_loss(network, validation, options.batch_size)
        if not math.isfinite(loss):
            raise ModelError(f"training diverged in epoch {epoch}; use a lower --learning-rate")
        if is_best := loss < min(losses, default=math.inf):
            record = card.training | {"epoch": epoch, "validation_loss": loss}
            workshop.save_observer(network, replace(card, training=record))
        losses.append(loss)
        workshop.save_state(network, optimiser)
        notice(f"epoch {epoch}: validation loss {loss:.3f}" + ", the best so far" * is_best)
