"""One method under one protocol and one choice of settings, with each of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerund.io.actions import ActionList
from gerund.messages import progress
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import DecisionRule
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.examples import Examples
from gerund.scoring.methods import Method
from gerund.tasks.evaluation.datasets import Dataset, may_know_actions, was_taught
from gerund.tasks.evaluation.metrics import (
    LabelledVideos,
    Members,
    Predictions,
    Run,
    answer_figures,
    distinct_videos,
    figures,
    predict_run,
    score_run,
)
from gerund.tasks.evaluation.protocols import Protocol, published
from gerund.tasks.evaluation.results import Published, Result
from gerund.tasks.examples import fit_with_examples
from gerund.types import Settings


@dataclass(frozen=True)
class Trial:
    result: Result
    runs: Sequence[Run]
    predictions: Sequence[Predictions] = ()
    """For each run, where the answers are scored as `label` gives them."""


def _parts_of(method: Method) -> dict[Members, str]:
    """Those that are scored beside the whole, each with its name.

    A correction is not meant to answer alone, so its worth shows in the sum without it.
    """
    others = tuple(term.descriptor for term in method.terms if not term.is_correction)
    corrections = [name for name in method.names if name not in others]
    parts: dict[Members, str] = {(name,): name for name in others if len(method.terms) > 1}
    if corrections and len(others) > 1:
        parts[others] = f"without {', '.join(corrections)}"
    return parts


class MethodUnderTest:
    """A method and its pooled test videos. It is fitted and scored anew in each run."""

    def __init__(
        self,
        name: str,
        ensemble: Ensemble,
        videos: LabelledVideos,
        actions: ActionList,
        dataset: Dataset | None,
        examples: Examples | None,
    ) -> None:
        self.name, self.ensemble, self._examples = name, ensemble, examples
        self._videos, self._actions, self._dataset = videos, actions, dataset
        self._all = tuple(ensemble.descriptors)
        self._parts = _parts_of(ensemble.method)
        self._taught = {
            term.descriptor: was_taught(model, actions.words, dataset)
            for term in ensemble.method.terms
            for model in map(ensemble.context.models.model, term.factory.capabilities.roles)
            if may_know_actions(model)
        }
        for term in ensemble.method.terms:
            if term.custom:  # Only its author knows what it has learned from.
                self._taught[term.descriptor] = [None] * len(actions.names)

    def trials(
        self, protocol: Protocol, settings: Settings, rule: DecisionRule | None
    ) -> list[Trial]:
        """The whole method first. With a rule, it is also scored as `label` answers."""
        shown = [self._all, *self._parts]
        untaught = map(self._untaught, shown)
        runs: dict[Members, list[Run]] = {each: [] for each in [*shown, *untaught] if each}
        actions = self.ensemble.keep_sentences(self._actions, settings)
        draws = protocol.draw(actions, set(self._videos.labels.tolist()), settings.seed)
        predictions = []
        for classes in progress(draws, protocol.name, "runs", len(draws)):
            fitted, examples = self._fitted(actions, classes, settings)
            classifiers = {members: Classifier(fitted.only(members), examples) for members in runs}
            for members, run in score_run(fitted, classes, self._videos, classifiers).items():
                runs[members].append(run)
            if rule is not None:
                predictions.append(predict_run(classifiers[self._all], rule, classes, self._videos))
        trials = [Trial(self._result(each, runs, protocol, settings), runs[each]) for each in shown]
        if rule is None:
            return trials

        def predict_again(other: DecisionRule) -> list[Predictions]:
            again = (Classifier(*self._fitted(actions, classes, settings)) for classes in draws)
            return [
                predict_run(j, other, c, self._videos) for j, c in zip(again, draws, strict=True)
            ]

        again = predict_again if self._videos.pooled.windows else None
        answers = answer_figures(predictions, actions.names, rule, again)
        whole = trials[0]
        return [Trial(replace(whole.result, answers=answers), whole.runs, predictions), *trials[1:]]

    def _fitted(
        self, actions: ActionList, classes: Sequence[int], settings: Settings
    ) -> tuple[FittedEnsemble, Examples | None]:
        """Anew for each run, since the sentence classifier must not know the other classes."""
        examples = self._examples and self._examples.only(classes)
        return fit_with_examples(self.ensemble, actions.only(classes), settings, examples)

    def _result(
        self,
        members: Members,
        runs: dict[Members, list[Run]],
        protocol: Protocol,
        settings: Settings,
    ) -> Result:
        unseen = [self._is_unseen(members, i) for i in protocol.pool]
        is_zero_shot = False if False in unseen else None if None in unseen else True
        strict, basis = None, None
        if self._examples is not None:
            is_zero_shot = False
        elif not is_zero_shot and protocol.classes > 1:
            strict, basis = self._strictly(members, runs)
        found: dict[str, float | None] = {**figures(runs[members])}
        return Result(
            method=self._parts.get(members, self.name),
            part_of=None if members == self._all else self.name,
            protocol=protocol.name,
            classes=protocol.classes,
            videos=distinct_videos(runs[members]),
            runs=len(runs[members]),
            **(found if protocol.classes > 1 else dict.fromkeys(found)),
            zero_shot=is_zero_shot,
            zero_shot_top1=strict,
            zero_shot_basis=basis,
            published=self._published(members, protocol),
            settings=settings,
            answers=None,
        )

    def _is_unseen(self, members: Members, action: int) -> bool | None:
        taught = [self._taught[name][action] for name in members if name in self._taught]
        return False if True in taught else None if None in taught else True

    def _untaught(self, members: Members) -> Members:
        """It is empty if nothing is left that could answer."""
        left = self.ensemble.method.only({*members} - {*self._taught})
        return () if all(term.is_correction for term in left.terms) else tuple(left.names)

    def _strictly(
        self, members: Members, runs: dict[Members, list[Run]]
    ) -> tuple[float | None, str | None]:
        """Top-1 without the taught descriptors or, if none is left, without the taught classes."""
        if untaught := self._untaught(members):
            return figures(runs[untaught])["top1"], f"without {', '.join(self._taught)}"
        unseen = [i for i in range(len(self._actions.names)) if self._is_unseen(members, i)]
        cut = [part for run in runs[members] if len((part := run.of_classes(unseen)).videos)]
        if not cut:
            return None, None
        return figures(cut)["top1"], f"on the {distinct_videos(cut):,} videos of unseen classes"

    def _published(self, members: Members, protocol: Protocol) -> tuple[Published, ...]:
        weights = {term.weight for term in self.ensemble.method.terms}
        is_papers_sum = len(weights) == 1 or self.ensemble.method.follows_authors
        if self._dataset is None or not self._dataset.has_classes(self._actions.words):
            return ()
        if self._examples is not None or (len(members) > 1 and not is_papers_sum):
            return ()
        videos = int(np.isin(self._videos.labels, protocol.pool).sum())
        return published(self._dataset, protocol, members, videos)
