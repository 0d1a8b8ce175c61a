"""From videos' summaries to their `Prediction`s."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerund.actions.matching import NONE
from gerund.descriptors.sparsity import top
from gerund.ensemble import as_columns, some_of
from gerund.explaining import Explainer
from gerund.inputs import UNTAGGED
from gerund.job import Described
from gerund.judging.judge import Judge, Verdicts
from gerund.judging.rule import Answers, Rule
from gerund.observers.caption_file import CaptionFile
from gerund.results import Explanation, Prediction, Scored
from gerund.vectors import Array
from gerund.video.discovery import Unreadable
from gerund.viewer import Viewed

_CELLS_AT_ONCE, _MOST_AT_ONCE = 500_000, 256


@dataclass(frozen=True)
class Labeller:
    judge: Judge
    rule: Rule
    top: int
    explainer: Explainer | None
    caption_files: Sequence[CaptionFile]
    is_sampled: bool

    @property
    def videos_at_once(self) -> int:
        return min(max(_CELLS_AT_ONCE // len(self.judge.jury.actions.names), 1), _MOST_AT_ONCE)

    def predict(self, viewed: Viewed) -> Iterator[Prediction]:
        """Many are judged sooner together, and get what each would alone."""
        answered = self._answered([each for each in viewed.videos if isinstance(each, Described)])
        for each, tag in zip(*viewed, strict=True):
            if isinstance(each, Unreadable):
                prediction = Prediction(each.video, error=each.error)
            else:
                prediction = next(answered)
            yield prediction if tag is UNTAGGED else replace(prediction, **tag._asdict())

    def _answered(self, videos: Sequence[Described]) -> Iterator[Prediction]:
        verdicts = self.judge.hear(as_columns([video.summaries for video in videos]))
        answers = self.rule.answers(verdicts)
        order = verdicts.shares.copy()
        order[[*answers.found]] = answers.chances[[*answers.found]]
        ranks = top(order, 0)[:, : self.top].tolist()
        for at, video in enumerate(videos):
            action, score = int(answers.actions[at]), float(answers.scores[at])
            yield Prediction(
                video.video,
                None if action == NONE else self.judge.jury.actions.names[action],
                None if math.isnan(score) else round(score, 4),
                self._scored(ranks[at], answers.chances[at]),
                video.extent.duration if video.extent else None,
                self._warning(video),
                explanation=self._explanation(video, action, score),
                present=self._present(verdicts, answers, at),
                seen=video.seen if self.is_sampled and video.extent else None,
            )

    def _present(
        self, verdicts: Verdicts, answers: Answers, video: int
    ) -> tuple[Scored, ...] | None:
        """It is also given unasked, where different parts of a video show different actions."""
        if not (self.rule.is_multi_label or video in verdicts.parts):
            return None
        answer, found = int(answers.actions[video]), answers.found.get(video, {})
        chances = (verdicts.each if self.rule.is_multi_label else verdicts.chances)[video].copy()
        chances[[*found]] = np.maximum(chances[[*found]], [*found.values()])
        others = (a for a in top(chances, 0) if chances[a] >= self.rule.strictness or a in found)
        present = () if answer == NONE else self._scored(dict.fromkeys([answer, *others]), chances)
        return present if self.rule.is_multi_label or len(present) > 1 else None

    def _explanation(self, video: Described, answer: int, score: float) -> Explanation | None:
        if self.explainer is None:
            return None
        verdicts = self.judge.hear(as_columns([video.summaries]))
        if answer != NONE and verdicts.parts:
            chance = verdicts.chances[0, answer] if self.rule.is_forced else score
            if chance > verdicts.whole_chances[0, answer]:  # A window gave the answer.
                best = int(verdicts.window_chances[0][:, answer].argmax())
                verdicts = self.judge.hear(some_of(verdicts.parts[0].summaries, [best]))
        is_none = answer == NONE and not math.isnan(score)
        return self.explainer.explain(video.summaries, self.judge, verdicts, is_none)

    def _scored(self, places: Iterable[int], chances: Array) -> tuple[Scored, ...]:
        names = self.judge.jury.actions.names
        return tuple(Scored(names[at], round(float(chances[at]), 4)) for at in places)

    def _warning(self, video: Described) -> str | None:
        warnings = [video.extent.warning] if video.extent and video.extent.warning else []
        if lacking := [each.name for each in self.caption_files if not each.said_of(video.video)]:
            warnings.append(f"it has no captions in {', '.join(lacking)}")
        return "; ".join(warnings) or None
