"""Labels videos: it gives a `Prediction` for each."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerund.features.pipeline import Failed
from gerund.io.actions import NONE
from gerund.io.activitynet import CaptionFile
from gerund.linalg import Array, top
from gerund.results import Explanation, Prediction, Scored
from gerund.scoring.classifier import Classifier, Probabilities
from gerund.scoring.decision import Answers, DecisionRule
from gerund.scoring.explain import explain
from gerund.scoring.pooling import Pooled, PooledVideo

_CELLS_AT_ONCE, MOST_AT_ONCE = 500_000, 256


@dataclass(frozen=True)
class Labeller:
    """Turns pooled videos into predictions, for one list of actions."""

    classifier: Classifier
    rule: DecisionRule
    top: int
    caption_files: Sequence[CaptionFile]
    is_sampled: bool

    @property
    def actions(self) -> tuple[str, ...]:
        return self.classifier.fitted.actions.names

    @property
    def videos_at_once(self) -> int:
        return min(max(_CELLS_AT_ONCE // len(self.actions), 1), MOST_AT_ONCE)

    def predict(self, bundle: Sequence[PooledVideo | Failed]) -> Iterator[Prediction]:
        """Many are scored sooner together, and each gets what it would alone."""
        answered = self._answered([each for each in bundle if isinstance(each, PooledVideo)])
        for each in bundle:
            failed = isinstance(each, Failed) and Prediction(each.input.name, error=each.error)
            prediction, clip = failed or next(answered), each.input
            if (clip.id, clip.start, clip.end) != (None, None, None):
                prediction = replace(prediction, id=clip.id, start=clip.start, end=clip.end)
            yield prediction

    def _answered(self, videos: Sequence[PooledVideo]) -> Iterator[Prediction]:
        predicted = self.classifier.predict_proba(Pooled.of(videos))
        answers = self.rule.answers(predicted)
        order = predicted.closed_set_probs.copy()
        order[[*answers.found]] = answers.probs[[*answers.found]]
        ranks = top(order, 0)[:, : self.top].tolist()
        for i, video in enumerate(videos):
            action, score = int(answers.actions[i]), float(answers.scores[i])
            yield Prediction(
                video.input.name,
                None if action == NONE else self.actions[action],
                None if math.isnan(score) else round(score, 4),
                self._scored(ranks[i], answers.probs[i]),
                video.info.duration if video.info else None,
                self._warning(video),
                explanation=self._explanation(video, action, score) if video.context else None,
                present=self._present(predicted, answers, i),
                seen=video.seen if self.is_sampled and video.info else None,
                box=None if action == NONE else predicted.box(i, action),
            )

    def _present(
        self, predicted: Probabilities, answers: Answers, video: int
    ) -> tuple[Scored, ...] | None:
        """It is also given unasked, where different parts of a video show different actions."""
        if not (self.rule.is_multi_label or video in predicted.pooled.windows):
            return None
        answer, found = int(answers.actions[video]), answers.found.get(video, {})
        matrix = predicted.multilabel_probs if self.rule.is_multi_label else predicted.probs
        probs = matrix[video].copy()
        probs[[*found]] = np.maximum(probs[[*found]], [*found.values()])
        rule = self.rule
        others = (
            a
            for a in top(probs, 0)
            if probs[a] >= max(rule.strictness, rule.threshold(a)) or a in found
        )
        present = () if answer == NONE else self._scored(dict.fromkeys([answer, *others]), probs)
        return present if self.rule.is_multi_label or len(present) > 1 else None

    def _explanation(self, video: PooledVideo, answer: int, score: float) -> Explanation:
        predicted, span = self.classifier.predict_proba(Pooled.of([video])), None
        if answer != NONE and predicted.pooled.windows:
            prob = predicted.probs[0, answer] if self.rule.is_forced else score
            if prob > predicted.whole_probs[0, answer]:  # A window gave the answer.
                best = int(predicted.window_probs[0][:, answer].argmax())
                window = predicted.pooled.windows[0].pooled.take([best])
                span = predicted.pooled.windows[0].spans[best]
                predicted = self.classifier.predict_proba(window)
        is_none = answer == NONE and not math.isnan(score)
        return explain(video, self.classifier, predicted, is_none, span)

    def _scored(self, indices: Iterable[int], probs: Array) -> tuple[Scored, ...]:
        return tuple(Scored(self.actions[i], round(float(probs[i]), 4)) for i in indices)

    def _warning(self, video: PooledVideo) -> str | None:
        warnings = [video.warning] if video.warning else []
        if lacking := [
            each.name for each in self.caption_files if not each.captions(video.input.name)
        ]:
            warnings.append(f"it has no captions in {', '.join(lacking)}")
        return "; ".join(warnings) or None
