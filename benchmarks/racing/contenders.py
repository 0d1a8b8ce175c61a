"""Scripts and gerund's methods, each in a process of its own, taking turns on some videos."""

import resource
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from processes import gigabytes

if TYPE_CHECKING:
    from gerund import Prediction

PRECISIONS = ("fp32", "bf16")

_ROLES = {"siglip": "appearance", "xclip": "motion"}
_label: Callable[[Sequence[Path]], list[str | None]]


class Contender(NamedTuple):
    name: str
    precision: str | None = None
    """Of a script. None for a method of gerund's."""

    def __str__(self) -> str:
        return f"{self.name} script, {self.precision}" if self.precision else f"`{self.name}`"


class Machine(NamedTuple):
    device: str
    models: Mapping[str, str]


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    """Of each turn."""
    answers: dict[Path, str | None] = field(default_factory=dict)
    gigabytes: float = 0

    @property
    def milliseconds(self) -> float:
        return 1000 * sum(self.seconds) / len(self.answers)


def race(
    contenders: Sequence[Contender],
    actions: list[str],
    turns: Sequence[Sequence[Path]],
    machine: Machine,
) -> dict[Contender, Outcome]:
    """All take each turn, so that noise hits them alike.

    After the first, a script goes on only in the precision that was faster.
    """
    outcomes = {each: Outcome() for each in contenders}
    with ExitStack() as stack:
        pools = {
            each: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for each in contenders
        }
        for each, pool in pools.items():
            pool.submit(_load, each, actions, machine, turns[0][:2]).result()
        for videos in turns:
            for each, pool in pools.items():
                seconds, answers, outcomes[each].gigabytes = pool.submit(_run, videos).result()
                outcomes[each].seconds.append(seconds)
                outcomes[each].answers |= zip(videos, answers, strict=True)
            pools = {
                each: pools[each]
                for each in pools
                if not each.precision or each == faster(outcomes, each.name)
            }
    return outcomes


def faster(outcomes: Mapping[Contender, Outcome], name: str) -> Contender:
    negatives = (each for each in outcomes if each.name == name and each.precision)
    return min(negatives, key=lambda each: outcomes[each].seconds[0])


def _load(contender: Contender, actions: list[str], machine: Machine, warm_up: list[Path]) -> None:
    global _label
    (name, precision), (device, models) = contender, machine
    if precision is None:
        import gerund

        recognizer = gerund.Recognizer(
            actions, name, forced_choice=True, models=models, device=device, cache=False
        )
        _label = lambda videos: [*map(_action_of, recognizer.label_many(videos))]  # noqa: E731
    else:
        if name == "paper":
            from paper_peer import paper

            script = paper(actions, precision, device)
        else:
            from peers import PEERS

            script = PEERS[name](actions, precision, device, models.get(_ROLES[name]))
        _label = lambda videos: [*map(script, videos)]  # noqa: E731
    _label(warm_up)


def _action_of(prediction: "Prediction") -> str | None:
    if prediction.error:
        raise RuntimeError(f"{prediction.video}: {prediction.error}")
    return prediction.action


def _run(videos: Sequence[Path]) -> tuple[float, list[str | None], float]:
    start = time.perf_counter()
    answers = _label(videos)
    seconds = time.perf_counter() - start
    return seconds, answers, gigabytes(resource.getrusage(resource.RUSAGE_SELF))
