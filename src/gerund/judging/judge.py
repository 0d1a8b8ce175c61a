"""From a jury's votes to the chance of each answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from gerund.ensemble import PARTS, Jury, Parts, Summaries
from gerund.fitted import Calibration
from gerund.fusion import Tally, Vote, add_up
from gerund.judging.calibration import (
    Features,
    calibration_for,
    each_features,
    log_odds,
    pooled,
    presence_log_odds,
)
from gerund.judging.correction import Correction
from gerund.judging.examples import Examples
from gerund.judging.signs import SignReader, Signs
from gerund.vectors import Array, Floats, log_sigmoid, log_softmax, log_sum_exp, softmax, unit

_WINDOWS_AT_ONCE = 256


class Judge:
    def __init__(
        self, jury: Jury, examples: Examples | None = None, calibration: Calibration | None = None
    ) -> None:
        self.jury = jury
        self.calibration = calibration or calibration_for(jury.witnesses, jury.actions.language)
        self.correction: Correction | None = None
        self.stand_ins: tuple[list[int], Judge] | None = None
        if examples is not None and examples.stand_ins and jury.witnesses:
            places, helper = examples.stand_ins
            self.stand_ins = places, Judge(helper.only([t.descriptor for t in jury.method.terms]))
        if examples is not None and len(examples.labels):
            logits = self.hear(examples.summaries).helped_logits
            vectors = self.vectors(examples.summaries)
            labels = examples.labels % logits.shape[1]  # "None of these" comes last.
            self.correction = Correction(vectors, logits, labels, jury.setup.tuning)

    def hear(self, summaries: Summaries, votes: Mapping[str, Vote] | None = None) -> "Verdicts":
        """`votes` spares scoring again, and may hold those of other descriptors too."""
        votes = votes or self.jury.votes(summaries)
        return Verdicts(
            self, summaries, {t.descriptor: votes[t.descriptor] for t in self.jury.method.terms}
        )

    def vectors(self, summaries: Summaries) -> Floats:
        """Those of all the descriptors, so joined that a cosine is the weighted mean of theirs."""
        terms = self.jury.method.terms
        return unit(
            np.hstack([t.weight**0.5 * self.jury.vectors(t.descriptor, summaries) for t in terms])
        )

    @cached_property
    def read_signs(self) -> SignReader:
        return SignReader(self.jury)


@dataclass(frozen=True)
class Verdicts:
    """On some videos. Each part is worked out when it is asked for."""

    _judge: Judge
    summaries: Summaries
    votes: Mapping[str, Vote]

    @cached_property
    def tally(self) -> Tally:
        return add_up([*self.votes.values()])

    @cached_property
    def signs(self) -> Signs:
        if not self._judge.jury.witnesses:
            return Signs(None, None, None, None)
        return self._judge.read_signs(self.summaries)

    @cached_property
    def parts(self) -> dict[int, Parts]:
        """By the place of each video that was described in windows."""
        return {at: own for at, own in enumerate(self.summaries.get(PARTS, ())) if own}

    @cached_property
    def window_chances(self) -> dict[int, Array]:
        """For each of those, windows x actions."""
        return self._of_windows(lambda windows: windows.chances)

    @cached_property
    def window_each(self) -> dict[int, Array]:
        """The same, where several may happen at once."""
        return self._of_windows(lambda windows: windows.each)

    @cached_property
    def whole_chances(self) -> Array:
        """Videos x actions: the chance that it is the one, from the video as a whole."""
        return np.asarray(self._whole_shares * self._whole_presence[:, np.newaxis])

    @cached_property
    def chances(self) -> Array:
        """The same, or the chance that it is the one of some part."""
        return _with_parts(self.whole_chances, self.window_chances)

    @cached_property
    def shares(self) -> Array:
        """Videos x actions: the chance of each, if the video shows one of them."""
        shares = self._whole_shares.copy()
        for at in self.parts:
            shares[at] = self.chances[at] / self.chances[at].sum()
        return shares

    @cached_property
    def presence(self) -> Array:
        """For each video, the chance that it shows one of the actions."""
        return np.asarray(np.maximum(self._whole_presence, self.chances.max(axis=1)))

    @cached_property
    def each(self) -> Array:
        """Videos x actions: the chance of each, where several may happen at once."""
        odds = log_odds(self._judge.calibration.each, self.each_features)
        chances = np.exp(log_sigmoid(odds + self.lifts))
        whole = chances.clip(self.whole_chances, self._whole_presence[:, np.newaxis])
        (book, *_), best = self._judge.jury.phrasebooks.values(), whole.max(axis=1, keepdims=True)
        whole = np.where(book.broader_than(whole.argmax(axis=1)), best, whole)
        return _with_parts(whole, self.window_each)

    @property
    def each_features(self) -> Features:
        logits, (book, *_) = self.tally.logits, self._judge.jury.phrasebooks.values()
        return each_features(
            log_softmax(logits), self.signs, book.closeness_to(logits.argmax(axis=1))
        )

    @cached_property
    def logits(self) -> Array:
        """From the names alone: of each action, and last of "none of these", which is 0."""
        odds = presence_log_odds(self._judge.calibration, self.signs, self._log_shares.shape)
        return np.column_stack([self._log_shares + odds[:, np.newaxis], np.zeros(len(odds))])

    @cached_property
    def helped_logits(self) -> Array:
        """A stand-in takes its chance from "none of these" alone, and never from another action."""
        if self._judge.stand_ins is None:
            return self.logits
        places, helper = self._judge.stand_ins
        taken, logits = log_softmax(helper.hear(self.summaries).logits), self.logits.copy()
        logits[:, places] = np.logaddexp(logits[:, places], taken[:, :-1])
        logits[:, :-1] -= taken[:, -1:]
        return logits

    @cached_property
    def lifts(self) -> Array:
        """Videos x actions: what the examples add to each one's lead over "none of these"."""
        if self._judge.correction is None:
            return np.zeros_like(self._log_shares)
        helped, vectors = self.helped_logits, self._judge.vectors(self.summaries)
        added = self._judge.correction(vectors, helped) + helped - self.logits
        return np.asarray(added[:, :-1] - added[:, -1:])

    def _of_windows(self, chances_of: Callable[["Verdicts"], Array]) -> dict[int, Array]:
        """The windows of all the videos are judged in a row, a bounded number at a time."""
        if not self.parts:
            return {}
        videos = self.parts.values()
        joined = {n: [x for own in videos for x in own.summaries[n]] for n in self.votes}
        ends = [*accumulate(len(own.spans) for own in videos)]
        batches = (
            {name: each[first : first + _WINDOWS_AT_ONCE] for name, each in joined.items()}
            for first in range(0, ends[-1], _WINDOWS_AT_ONCE)
        )
        chances = np.vstack([chances_of(self._judge.hear(batch)) for batch in batches])
        return dict(zip(self.parts, np.split(chances, ends[:-1]), strict=True))

    @cached_property
    def _whole_shares(self) -> Array:
        if self._judge.correction is None:
            return np.asarray(np.exp(self._log_shares) * (self.tally.scores > 0))
        return softmax(self._log_shares + self.lifts)

    @cached_property
    def _whole_presence(self) -> Array:
        return np.asarray(np.exp(log_sigmoid(log_sum_exp(self.logits[:, :-1] + self.lifts))))

    @cached_property
    def _log_shares(self) -> Array:
        return log_softmax(self._judge.calibration.sharpness * self.tally.logits)


def _with_parts(whole: Array, of_windows: Mapping[int, Array]) -> Array:
    chances = whole.copy()
    for at, own in of_windows.items():
        chances[at] = np.maximum(whole[at], pooled(own))
    return chances
