"""Says why an answer was given: what decided it, and apart from that, what else was seen."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from gerund.descriptors.base import Evidence
from gerund.descriptors.movement_head import Changes
from gerund.results import Context, Decision, Explanation, Part, SeenSubject, rounded
from gerund.scoring.classifier import Classifier, Probabilities
from gerund.scoring.ensemble import FittedEnsemble
from gerund.scoring.pooling import Pooled, PooledVideo
from gerund.video.sampling import Span

_PHRASES = 3
_LEAST_FAVOUR = 1.05  # A correction's likeliest action is so many times its least likely one.


def explain(
    video: PooledVideo,
    classifier: Classifier,
    predicted: Probabilities,
    is_none: bool,
    span: Span | None,
) -> Explanation:
    """`predicted` is for this video alone, or for the one `span` that gave its answer."""
    fitted, (closed_set,) = classifier.fitted, predicted.closed_set_probs
    answer = int(closed_set.argmax())
    found = [
        descriptor.evidence(video.values[name], fitted.scorers[name], answer)
        for name, descriptor in fitted.descriptors.items()
    ]
    by_field = zip(*found, video.context or Evidence(), strict=True)
    evidence = Evidence._make(tuple(chain(*each)) for each in by_field)
    has_background = is_none and fitted.method.open_set_members
    decider, deciding = classifier, predicted
    is_from_scene = not is_none and predicted.is_from_scene[0, answer]
    if is_from_scene and classifier.for_scenes and predicted.scene:
        decider, deciding = classifier.for_scenes, predicted.scene
    subject = _subject(fitted, predicted.pooled, span)
    return Explanation(
        Decision(
            fitted.actions.names[answer] if closed_set.any() else None,
            tuple(_parts(decider, deciding, answer)),
            evidence.objects,
            evidence.captions,
            rounded(predicted.logit_offsets[0, answer]) if classifier.learner else None,
        ),
        Context(evidence.other_objects, evidence.other_captions),
        tuple(classifier.open_set_reader.strongest_negatives(predicted.pooled, _PHRASES))
        if has_background
        else (),
        subject and replace(subject, gave_answer=not is_from_scene),
    )


def _subject(fitted: FittedEnsemble, pooled: Pooled, span: Span | None) -> SeenSubject | None:
    if not fitted.movement_head:
        return None
    name, _ = fitted.movement_head
    if not Changes.of(pooled.values[name]).is_fixed[0]:
        return None
    # In the mean of a whole video, the time in which nothing moved would slow the subject down.
    changes = Changes.of((pooled.windows[0].pooled if pooled.windows else pooled).values[name])
    travel = changes.travel[changes.has_subject].mean() if changes.has_subject.any() else 0
    start, end = (span.start_ms / 1000, span.end_ms / 1000) if span else (None, None)
    return SeenSubject(pooled.boxes[0], start, end, round(float(travel), 2))


def _parts(classifier: Classifier, predicted: Probabilities, answer: int) -> Iterator[Part]:
    fitted, given = classifier.fitted, predicted.fused.parts[:, 0, answer]
    shares = given / given.sum() if given.sum() > 0 else np.zeros_like(given)
    for term, share in zip(fitted.method.terms, shares, strict=True):
        alone = Classifier(fitted.only([term.descriptor]))
        (own,) = alone.predict_proba(predicted.pooled, predicted.by_descriptor).closed_set_probs
        best, has_vote = own.argmax(), own.any()
        if term.is_correction:  # It is the same for all the actions that it knows nothing of.
            best = answer if own[answer] == own[best] else best
            has_vote = own[best] > _LEAST_FAVOUR * own.min()
        action, score = (
            (fitted.actions.names[best], rounded(own[best])) if has_vote else (None, None)
        )
        name, phrases = term.descriptor, []
        if term.factory.capabilities.open_set == "yes":
            phrases = classifier.open_set_reader.strongest_phrases(predicted.pooled, name, _PHRASES)
        yield Part(
            name, term.weight, rounded(share), action, score, term.is_correction, (*phrases,)
        )
