"""From the chances of windows to segments, without flicker and with boundaries on cuts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from gerund.ensemble import Parts
from gerund.judging.viterbi import Stay, Viterbi
from gerund.vectors import Array
from gerund.video.sampling import Span

_FLOOR = 0.02  # of a chance, so that no single window can veto an action
_BRIDGED_SECONDS = 0.5


class Costs(NamedTuple):
    """Of a change of action, in log-odds times seconds."""

    in_a_shot: float
    at_a_cut: float


COSTS = Costs(in_a_shot=2, at_a_cut=0.5)
"""`benchmarks/timeline.py --costs` compares them with others."""
USUAL_MIN_DURATION = 1.0


class Choices(Protocol):
    @property
    def strictness(self) -> float: ...
    @property
    def is_forced(self) -> bool: ...
    @property
    def is_multi_label(self) -> bool: ...


class Window(NamedTuple):
    span: Span
    cuts: Sequence[float]
    chances: Array | None
    """Of each action. None where nothing could be seen."""


class Segmenter:
    """Its stays have the place of their action as their state."""

    def __init__(self, actions: int, rule: Choices, min_duration: float, costs: Costs) -> None:
        self._actions, self._rule, self._costs = actions, rule, costs
        self._min_duration, self._ends_on_a_cut = min_duration, False
        # With several at once, each action is on or off by itself. "None" is the last state.
        sizes = [2] * actions if rule.is_multi_label else [actions + 1]
        self._chains = [Viterbi(size) for size in sizes]
        self._held: dict[int, Stay] = {}

    def add(self, windows: Iterable[Window]) -> list[Stay]:
        """The segments that are now settled."""
        for window in windows:
            self._add(window)
        done = self._tidied([chain.settled() for chain in self._chains])
        for chain, held in [*self._held.items()]:
            start, soonest_end = self._chains[chain].next_stay()
            if start == held.end and soonest_end - start > _BRIDGED_SECONDS:
                done += self._long_enough([self._held.pop(chain)])
        return done

    def finish(self) -> list[Stay]:
        last = self._tidied([chain.finish() for chain in self._chains])
        return sorted([*last, *self._long_enough(self._held.values())], key=_start)

    def _add(self, window: Window) -> None:
        start, end = window.span.start_ms / 1000, window.span.end_ms / 1000
        chances, evidence = self._evidence(window.chances)
        for first, last in pairwise([start, *(c for c in window.cuts if start < c < end), end]):
            # A window that is shared by several shots says little about any one of them.
            weight = (last - first) * ((last - first) / (end - start)) ** 2
            is_cut = first > start or self._ends_on_a_cut
            cost = self._costs.at_a_cut if is_cut else self._costs.in_a_shot
            for chain, gains, own in zip(self._chains, weight * evidence, chances, strict=True):
                chain.step(last, gains, own, cost)
        self._ends_on_a_cut = end in window.cuts

    def _evidence(self, chances: Array | None) -> tuple[Array, Array]:
        """Chains x states, twice. The best state is the one that `label` would answer."""
        is_forced = self._rule.is_forced and chances is not None and chances.any()
        chances = np.zeros(self._actions) if chances is None else chances
        rows = chances[:, np.newaxis] if self._rule.is_multi_label else chances[np.newaxis]
        presence = rows.sum(axis=1, keepdims=True).clip(max=1)
        odds = self._rule.strictness / (1 - self._rule.strictness)
        actions = presence * rows / rows.max(axis=1, keepdims=True).clip(min=1e-30)
        states = np.hstack([actions, odds * (1 - presence)])
        evidence = np.log(states / states.max(axis=1, keepdims=True) + _FLOOR)
        if is_forced:
            evidence[:, -1] = -1e6
        return np.hstack([rows, 1 - presence]), evidence

    def _tidied(self, by_chain: Sequence[Sequence[Stay]]) -> list[Stay]:
        """A segment waits until it is clear that the same action does not go on at once."""
        done = []
        for chain, stays in enumerate(by_chain):
            for stay in stays:
                is_none = stay.state == (1 if self._rule.is_multi_label else self._actions)
                stay = stay._replace(state=chain) if self._rule.is_multi_label else stay
                held = self._held.pop(chain, None)
                if held and not is_none and held.state == stay.state:
                    self._held[chain] = _joined(held, stay)
                elif held and stay.end - held.end <= _BRIDGED_SECONDS:
                    self._held[chain] = held
                else:
                    done += [held] if held else []
                    self._held |= {} if is_none else {chain: stay}
        return sorted(self._long_enough(done), key=_start)

    def _long_enough(self, stays: Iterable[Stay]) -> Iterator[Stay]:
        return (stay for stay in stays if round(stay.end - stay.start, 3) >= self._min_duration)


def segments_of(parts: Parts, chances: Array, rule: Choices) -> list[Stay]:
    """Those that a timeline of the same windows has. Their times count from the first window."""
    highest = chances.max(axis=0) if rule.is_multi_label else chances.sum(axis=1)
    if parts.cuts is None or highest.max() < rule.strictness:
        return []
    # Where each is on or off by itself, only those that are ever likely need be followed.
    actions = np.arange(chances.shape[1])
    actions = actions[highest >= rule.strictness] if rule.is_multi_label else actions
    segmenter = Segmenter(len(actions), rule, USUAL_MIN_DURATION, COSTS)
    origin = reached = parts.spans[0].start_ms
    windows = []
    for (start, end), cuts, own in zip(parts.spans, parts.cuts, chances[:, actions], strict=True):
        if reached < start:
            windows.append(Window(Span(reached - origin, start - origin), (), None))
        shifted = [round(cut - origin / 1000, 3) for cut in cuts]
        windows.append(Window(Span(start - origin, end - origin), shifted, own))
        reached = end
    stays = segmenter.add(windows) + segmenter.finish()
    return [stay._replace(state=int(actions[stay.state])) for stay in stays]


def _joined(first: Stay, second: Stay) -> Stay:
    lengths = [each.end - each.start for each in (first, second)]
    chance = float(np.average([first.chance, second.chance], weights=lengths))
    return Stay(first.state, first.start, second.end, chance)


def _start(stay: Stay) -> float:
    return stay.start
