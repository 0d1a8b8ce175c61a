"""From one video's summaries to its `Prediction`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gerund.actions.matching import NONE
from gerund.descriptors.sparsity import top
from gerund.ensemble import as_columns, some_of
from gerund.explaining import Explainer
from gerund.judging.judge import Judge, Verdicts
from gerund.judging.rule import Rule
from gerund.observers.caption_file import CaptionFile
from gerund.pipeline import Described
from gerund.results import Explanation, Prediction, Scored
from gerund.vectors import Array


@dataclass(frozen=True)
class Labeller:
    judge: Judge
    rule: Rule
    top: int
    explainer: Explainer | None
    caption_files: Sequence[CaptionFile]

    def predict(self, video: Described) -> Prediction:
        verdicts = self.judge.hear(as_columns([video.summaries]))
        (action,), (score,), (chances,) = self.rule.answers(verdicts)
        has_score = not math.isnan(score)
        return Prediction(
            video.video,
            None if action == NONE else self.judge.jury.actions.names[action],
            round(float(score), 4) if has_score else None,
            self._scored(top(verdicts.shares[0], 0)[: self.top], chances),
            video.extent.duration if video.extent else None,
            self._warning(video),
            explanation=self._explanation(video, verdicts, action, has_score),
            present=self._present(verdicts, action),
        )

    def _present(self, verdicts: Verdicts, answer: int) -> tuple[Scored, ...] | None:
        """It is also given unasked, where different parts of a video show different actions."""
        if not (self.rule.is_multi_label or verdicts.parts):
            return None
        (chances,) = verdicts.each if self.rule.is_multi_label else verdicts.chances
        others = (at for at in top(chances, 0) if chances[at] >= self.rule.strictness)
        present = () if answer == NONE else self._scored(dict.fromkeys([answer, *others]), chances)
        return present if self.rule.is_multi_label or len(present) > 1 else None

    def _explanation(
        self, video: Described, verdicts: Verdicts, answer: int, has_score: bool
    ) -> Explanation | None:
        if self.explainer is None:
            return None
        if answer != NONE and verdicts.chances[0, answer] > verdicts.whole_chances[0, answer]:
            parts = verdicts.parts[0]  # One of them gave the answer, and not the whole.
            verdicts = self.judge.hear(
                some_of(parts.summaries, [int(parts.chances[:, answer].argmax())])
            )
        is_none = answer == NONE and has_score
        return self.explainer.explain(video.summaries, self.judge, verdicts, is_none)

    def _scored(self, places: Iterable[int], chances: Array) -> tuple[Scored, ...]:
        names = self.judge.jury.actions.names
        return tuple(Scored(names[at], round(float(chances[at]), 4)) for at in places)

    def _warning(self, video: Described) -> str | None:
        warnings = [video.extent.warning] if video.extent and video.extent.warning else []
        if lacking := [each.name for each in self.caption_files if not each.said_of(video.video)]:
            warnings.append(f"it has no captions in {', '.join(lacking)}")
        return "; ".join(warnings) or None
