"""From videos' summaries to their `Prediction`s."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gerund.actions.matching import NONE
from gerund.descriptors.sparsity import top
from gerund.ensemble import as_columns, some_of
from gerund.explaining import Explainer
from gerund.inputs import UNTAGGED
from gerund.job import Described
from gerund.judging.judge import Judge, Verdicts
from gerund.judging.rule import Rule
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
        actions, scores, chances = self.rule.answers(verdicts)
        ranks = top(verdicts.shares, 0)[:, : self.top].tolist()
        for at, video in enumerate(videos):
            action, has_score = int(actions[at]), not math.isnan(scores[at])
            yield Prediction(
                video.video,
                None if action == NONE else self.judge.jury.actions.names[action],
                round(float(scores[at]), 4) if has_score else None,
                self._scored(ranks[at], chances[at]),
                video.extent.duration if video.extent else None,
                self._warning(video),
                explanation=self._explanation(video, action, has_score),
                present=self._present(verdicts, at, action),
            )

    def _present(self, verdicts: Verdicts, video: int, answer: int) -> tuple[Scored, ...] | None:
        """It is also given unasked, where different parts of a video show different actions."""
        if not (self.rule.is_multi_label or video in verdicts.parts):
            return None
        chances = (verdicts.each if self.rule.is_multi_label else verdicts.chances)[video]
        others = (at for at in top(chances, 0) if chances[at] >= self.rule.strictness)
        present = () if answer == NONE else self._scored(dict.fromkeys([answer, *others]), chances)
        return present if self.rule.is_multi_label or len(present) > 1 else None

    def _explanation(self, video: Described, answer: int, has_score: bool) -> Explanation | None:
        if self.explainer is None:
            return None
        verdicts = self.judge.hear(as_columns([video.summaries]))
        if answer != NONE and verdicts.chances[0, answer] > verdicts.whole_chances[0, answer]:
            parts, _ = verdicts.parts[0]  # One of them gave the answer, and not the whole.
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
