"""Turns probabilities into answers, and those of windows into segments.

Segments do not flicker, and their boundaries lie on cuts where there are any.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from gerund.errors import UsageError
from gerund.io.actions import NONE, ActionList
from gerund.linalg import Array
from gerund.scoring.classifier import Probabilities
from gerund.scoring.methods import Method
from gerund.scoring.pooling import PooledWindows
from gerund.video.sampling import Span

USUAL_STRICTNESS = 0.5

_FLOOR = 0.02  # of a probability, so that no single window can veto an action
BRIDGED_SECONDS = 0.5
USUAL_MIN_DURATION = 1.0


class Answers(NamedTuple):
    """What a `DecisionRule` makes of some videos."""

    actions: Array
    """For each video the index of its action, or `NONE`."""
    scores: Array
    """The probability that each answer is right. NaN where no descriptor had a vote."""
    probs: Array
    """Videos x actions."""
    presence: Array
    """For each video, the probability that it shows any of the actions."""
    found: dict[int, dict[int, float]]
    """By a video's index, the actions that its timeline has, each with its best score there."""


@dataclass(frozen=True)
class DecisionRule:
    """Chooses each video's answer: its likeliest action, or "none of these"."""

    strictness: float = USUAL_STRICTNESS
    """An action is named where the probability that the video shows any is at least this."""
    is_forced: bool = False
    is_multi_label: bool = False
    thresholds: tuple[float, ...] = ()
    """If there are any: for each action, the least score at which it is named."""

    def threshold(self, action: int) -> float:
        return self.thresholds[action] if self.thresholds else 0

    def answers(self, predicted: Probabilities) -> Answers:
        closed_set = predicted.closed_set_probs
        if self.is_forced:
            probs, presence, found = closed_set, np.ones(len(closed_set)), {}
        else:
            probs, presence = predicted.probs.copy(), predicted.presence.copy()
            found = self._found(predicted)
        likeliest = closed_set.argmax(axis=1)
        for i, own in found.items():
            indices = [*own]
            probs[i, indices] = np.maximum(probs[i, indices], [*own.values()])
            likeliest[i] = probs[i].argmax()
            presence[i] = max(presence[i], probs[i].max(), self.strictness)
        has_vote, is_present = closed_set.any(axis=1), presence >= self.strictness
        if self.thresholds:
            is_present &= probs.max(axis=1) >= np.take(self.thresholds, likeliest)
        scores = np.where(is_present, probs.max(axis=1), 1 - presence)
        return Answers(
            np.where(is_present & has_vote, likeliest, NONE),
            np.where(is_present & ~has_vote, np.nan, scores),
            probs,
            presence,
            found,
        )

    def _found(self, predicted: Probabilities) -> dict[int, dict[int, float]]:
        """Pooling alone would lose a brief action among the many windows of a long video."""
        probs = predicted.window_multilabel_probs if self.is_multi_label else predicted.window_probs
        found: dict[int, dict[int, float]] = {}
        for i, pooled in predicted.pooled.windows.items():
            for run in segments_of(pooled, probs[i], self):
                own = found.setdefault(i, {})
                own[run.state] = max(own.get(run.state, 0), run.prob)
        return found


def rule_for(
    actions: ActionList,
    method: Method,
    strictness: float | None,
    is_forced: bool = False,
    is_multi_label: bool = False,
    thresholds: tuple[float, ...] = (),
) -> DecisionRule:
    needs_background = is_multi_label or strictness is not None or len(actions.names) == 1
    if needs_background and not method.open_set_members:
        raise UsageError(
            f"alone, {method.terms[0].descriptor} can only choose one of several actions; for "
            f'"none of these" put it in a sum, such as default+{method.terms[0].descriptor}'
        )
    if is_forced and (is_multi_label or strictness is not None):
        other = "--multi-label" if is_multi_label else "--strictness"
        raise UsageError(f"--forced-choice always names one action; give either it or {other}")
    if is_forced and len(actions.names) == 1:
        raise UsageError(
            f"{actions.names[0]!r} is the only action, so a forced choice would give it to every "
            'video; add what else may be happening, with commas, as in "surfing, hiking"'
        )
    if strictness is None:
        return DecisionRule(USUAL_STRICTNESS, is_forced, is_multi_label, thresholds)
    if not (isinstance(strictness, int | float) and 0 < strictness < 1):
        raise UsageError(
            f"the strictness must be above 0 and below 1, as 0.8 is, not {strictness!r}"
        )
    return DecisionRule(float(strictness), is_forced, is_multi_label, thresholds)


class StateRun(NamedTuple):
    """A range of time that is spent in one state."""

    state: int
    start: float
    end: float
    prob: float
    """The mean over its time."""


@dataclass(eq=False)
class _Link:
    run: StateRun | None
    before: "_Link | None"
    depth: int


class Viterbi:
    """An online Viterbi decoder, in which every change of state costs the same.

    It gives a run out as soon as all paths agree on it, so a video of any length can be streamed.
    """

    def __init__(self, states: int) -> None:
        self._given = _Link(None, None, 0)
        self._scores, self._starts, self._sums = np.zeros((3, states))
        self._pasts = np.full(states, self._given, object)
        self._now = 0.0

    def allow_change(self, cost: float) -> None:
        """Lets the state change now, at this cost."""
        best = int(self._scores.argmax())
        changing = self._scores < self._scores[best] - cost
        if changing.any():
            self._pasts[changing] = self._ended(best)
            self._scores[changing] = self._scores[best] - cost
            self._starts[changing], self._sums[changing] = self._now, 0

    def step(self, end: float, gains: Array, probs: Array) -> None:
        self._scores += gains
        self._sums += probs * (end - self._now)
        self._now = end

    def settled(self) -> list[StateRun]:
        links = set(self._pasts)
        while len(links) > 1:
            links.remove(latest := max(links, key=lambda link: link.depth))
            links.add(latest.before)
        return self._give(links.pop())

    def next_run(self) -> tuple[float, float]:
        """When the first run that is not given out starts, and the soonest that it may end."""
        soonest = self._now
        for link in set(self._pasts):
            while link is not self._given:
                soonest, link = min(soonest, link.run.end), link.before
        return self._given.run.end if self._given.run else 0, soonest

    def begun(self) -> StateRun | None:
        """The run after the settled ones, as far as every path has it."""
        runs: list[StateRun] = []
        for state, past in enumerate(self._pasts):
            link = self._ended(state) if past is self._given else past
            while link.before is not self._given:
                link = link.before
            runs += [link.run] if link.run else []
        is_agreed = len({run.state for run in runs}) == 1
        return min(runs, key=lambda run: run.end) if is_agreed else None

    def finish(self) -> list[StateRun]:
        return self._give(self._ended(int(self._scores.argmax()))) if self._now else []

    def _ended(self, state: int) -> _Link:
        start, past = float(self._starts[state]), self._pasts[state]
        run = StateRun(state, start, self._now, float(self._sums[state]) / (self._now - start))
        return _Link(run, past, past.depth + 1)

    def _give(self, last: _Link) -> list[StateRun]:
        runs, link = [], last
        while link is not self._given and link.run and link.before:
            runs.append(link.run)
            link = link.before
        self._given, last.before = last, None
        return runs[::-1]


class Costs(NamedTuple):
    """Of a change of action, in log-odds times seconds."""

    in_a_shot: float
    at_a_cut: float


COSTS = Costs(in_a_shot=2, at_a_cut=0.5)
"""`benchmarks/timeline.py --costs` compares them with others."""


class Window(NamedTuple):
    span: Span
    cuts: Sequence[float]
    probs: Array | None
    """Of each action. None where nothing could be seen."""


class Segmenter:
    """Joins scored windows into segments. A segment is a run whose state is its action's index."""

    def __init__(self, actions: int, rule: DecisionRule, min_duration: float, costs: Costs) -> None:
        self._actions, self._rule, self._costs = actions, rule, costs
        self._min_duration = min_duration
        # With several at once, each action is on or off by itself. "None" is the last state.
        sizes = [2] * actions if rule.is_multi_label else [actions + 1]
        self._chains = [Viterbi(size) for size in sizes]
        self._held: dict[int, StateRun] = {}

    def add(self, windows: Iterable[Window]) -> list[StateRun]:
        """The segments that are now settled."""
        for window in windows:
            self._add(window)
        done = self._tidied([chain.settled() for chain in self._chains])
        for chain, held in [*self._held.items()]:
            start, soonest_end = self._chains[chain].next_run()
            if start == held.end and soonest_end - start > BRIDGED_SECONDS:
                done += self._worth_telling([self._held.pop(chain)])
        return done

    def begun(self) -> tuple[list[StateRun], float]:
        """The segments that are certain but may go on, and up to when no other one can start.

        It comes after `add`. Only a fall in its mean probability can still undo such a segment.
        """
        runs: list[StateRun] = []
        decided = []
        for number, chain in enumerate(self._chains):
            own, run = [self._held[number]] if number in self._held else [], chain.begun()
            decided.append(run.end if run else chain.next_run()[0])
            if run and (run := self._of_an_action(number, run)):
                own = [_joined(own[0], run)] if own and own[0].state == run.state else [*own, run]
            runs += self._worth_telling(own)
        return runs, min(decided)

    def finish(self) -> list[StateRun]:
        last = self._tidied([chain.finish() for chain in self._chains])
        return sorted([*last, *self._worth_telling(self._held.values())], key=_start)

    def _add(self, window: Window) -> None:
        start, end = window.span.start_ms / 1000, window.span.end_ms / 1000
        probs, evidence = self._evidence(window.probs)
        for chain in self._chains if start in window.cuts else ():
            chain.allow_change(self._costs.at_a_cut)
        for first, last in pairwise([start, *(c for c in window.cuts if start < c < end), end]):
            # A window that is shared by several shots says little about any one of them.
            weight = (last - first) * ((last - first) / (end - start)) ** 2
            is_cut = last < end or end in window.cuts
            for chain, gains, own in zip(self._chains, weight * evidence, probs, strict=True):
                chain.step(last, gains, own)
                chain.allow_change(self._costs.at_a_cut if is_cut else self._costs.in_a_shot)

    def _evidence(self, probs: Array | None) -> tuple[Array, Array]:
        """Chains x states, twice. The best state is the one that `label` would answer."""
        is_forced = self._rule.is_forced and probs is not None and probs.any()
        probs = np.zeros(self._actions) if probs is None else probs
        rows = probs[:, np.newaxis] if self._rule.is_multi_label else probs[np.newaxis]
        presence = rows.sum(axis=1, keepdims=True).clip(max=1)
        odds = self._rule.strictness / (1 - self._rule.strictness)
        actions = presence * rows / rows.max(axis=1, keepdims=True).clip(min=1e-30)
        states = np.hstack([actions, odds * (1 - presence)])
        evidence = np.log(states / states.max(axis=1, keepdims=True) + _FLOOR)
        if is_forced:
            evidence[:, -1] = -1e6
        return np.hstack([rows, 1 - presence]), evidence

    def _tidied(self, by_chain: Sequence[Sequence[StateRun]]) -> list[StateRun]:
        """A segment waits until it is clear that the same action does not go on at once."""
        done = []
        for chain, runs in enumerate(by_chain):
            for run in runs:
                held, own = self._held.pop(chain, None), self._of_an_action(chain, run)
                if held and own and held.state == own.state:
                    self._held[chain] = _joined(held, own)
                elif held and run.end - held.end <= BRIDGED_SECONDS:
                    self._held[chain] = held
                else:
                    done += [held] if held else []
                    self._held |= {chain: own} if own else {}
        return sorted(self._worth_telling(done), key=_start)

    def _of_an_action(self, chain: int, run: StateRun) -> StateRun | None:
        """With its action's index as its state. None for a run of "none"."""
        if self._rule.is_multi_label:
            return None if run.state else run._replace(state=chain)
        return None if run.state == self._actions else run

    def _worth_telling(self, runs: Iterable[StateRun]) -> Iterator[StateRun]:
        least = 0 if self._rule.is_forced else self._rule.strictness
        lasting = (run for run in runs if round(run.end - run.start, 3) >= self._min_duration)
        return (run for run in lasting if run.prob >= max(least, self._rule.threshold(run.state)))


def windows_of(pooled: PooledWindows, probs: Array, rule: DecisionRule) -> Iterator[Window]:
    """Where several subjects move in a window, an action is there if any of them does it."""
    for span, group in groupby(range(len(probs)), pooled.spans.__getitem__):
        rows = [*group]
        own = probs[rows].max(axis=0)
        if len(rows) > 1 and not rule.is_multi_label:
            own = own / max(own.sum(), 1)
        yield Window(span, pooled.cuts[rows[0]] if pooled.cuts else (), own)


def segments_of(pooled: PooledWindows, probs: Array, rule: DecisionRule) -> list[StateRun]:
    """The segments of a timeline of these windows. Their times count from the first window."""
    highest = probs.max(axis=0) if rule.is_multi_label else probs.sum(axis=1)
    if pooled.cuts is None or highest.max() < rule.strictness:
        return []
    # Where each is on or off by itself, only those that are ever likely need be followed.
    actions = np.arange(probs.shape[1])
    actions = actions[highest >= rule.strictness] if rule.is_multi_label else actions
    rule = replace(rule, thresholds=tuple(map(rule.threshold, actions.tolist())))
    segmenter = Segmenter(len(actions), rule, USUAL_MIN_DURATION, COSTS)
    origin = reached = pooled.spans[0].start_ms
    windows = []
    for (start, end), cuts, own in windows_of(pooled, probs[:, actions], rule):
        if reached < start:
            windows.append(Window(Span(reached - origin, start - origin), (), None))
        shifted = [round(cut - origin / 1000, 3) for cut in cuts]
        windows.append(Window(Span(start - origin, end - origin), shifted, own))
        reached = end
    runs = segmenter.add(windows) + segmenter.finish()
    return [run._replace(state=int(actions[run.state])) for run in runs]


def _joined(first: StateRun, second: StateRun) -> StateRun:
    lengths = [each.end - each.start for each in (first, second)]
    prob = float(np.average([first.prob, second.prob], weights=lengths))
    return StateRun(first.state, first.start, second.end, prob)


def _start(run: StateRun) -> float:
    return run.start
