"""The paper's equations, each on a case small enough to work out on paper."""

import math

import numpy as np
import pytest
import torch
from footage import EXTRACTOR, features_of
from hypothesis import given
from hypothesis import strategies as st

from gerund.descriptors.paper import sentences as sentence_classifier
from gerund.descriptors.paper.objects import Affinity, ObjectPooler, TopObjects, likeliest_objects
from gerund.descriptors.paper.sentences import (
    LEARNING_RATE,
    PENALTY,
    SCALE,
    classify,
    gelu,
    gradient,
    train,
)
from gerund.linalg import sparsified, unit
from gerund.scoring.ensemble import Scores, fuse

# s(w(y)) for a board, a wave and a pan, and s(z) for surfing and cooking.
DEFINITIONS = np.float32([[1, 0], [0.8, 0.6], [0, 1]])
ACTIONS = np.float32([[0.96, 0.28], [0, 1]])
SEEN = TopObjects(np.array([0, 1, 2]), np.float32([0.5, 0.3, 0.2]))
seeds = st.integers(0, 2**32)


def shares(*rows, weight=1.0):
    return Scores(np.array(rows, float), weight, is_probability=True)


def logits(*rows, weight=1.0):
    return Scores(np.array(rows, float), weight, is_probability=False)


def test_eq_1_adds_rows_that_sum_to_one():
    # (0.3, 0.1, 0) becomes (0.75, 0.25, 0).
    fused = fuse([shares([0.3, 0.1, 0]), shares([0.1, 0.7, 0.2])])

    assert fused.scores == pytest.approx(np.array([[0.85, 0.95, 0.2]]) / 2)


def test_eq_1_with_the_authors_weights():
    fused = fuse([shares([0.3, 0.1, 0], weight=0.6), shares([0.1, 0.7, 0.2], weight=0.4)])

    assert fused.scores == pytest.approx(np.array([[0.45 + 0.04, 0.15 + 0.28, 0.08]]))


def test_eq_1_gives_a_row_of_zeros_no_vote():
    fused = fuse([shares([0, 0], [0, 0]), shares([0.2, 0.8], [0, 0])])
    beside_logits = fuse([shares([0, 0]), logits([math.log(3), 0])])

    assert fused.scores == pytest.approx(np.array([[0.2, 0.8], [0, 0]]))
    assert beside_logits.scores == pytest.approx(np.array([[0.75, 0.25]]))


def test_eq_1_takes_a_probability_beside_logits_as_its_logarithm():
    # (1, 0) is softened to (0.95, 0.05), odds of 19. With odds of 1/76, their mean is 1/2.
    fused = fuse([shares([0.4, 0]), logits([0, math.log(76)])])

    assert fused.scores == pytest.approx(np.array([[1 / 3, 2 / 3]]))


def test_eq_2():
    # s = (0.6, 0.8), so sW + b = (0.6 + 0.4, -0.8 - 0.2, 0). GeLU makes that (0.8413, -0.1587, 0),
    # whose exponentials are (2.3194, 0.8533, 1), with a sum of 4.1727.
    weights = np.float32([[1 / SCALE, 0, 0], [0, -1 / SCALE, 0], [0.4, -0.2, 0]])

    (found,) = classify(np.float32([[0.6, 0.8]]), weights)

    assert found == pytest.approx([0.5559, 0.2045, 0.2397], abs=2e-4)


def test_eq_3_averages_the_logits_before_the_softmax():
    class Head:
        def logits(self, features):
            return features @ np.float32([[math.log(2), 0], [0, math.log(2)]])

    pooler = ObjectPooler.__new__(ObjectPooler)
    pooler._classifier, pooler._count, pooler.extractors = Head(), 0, [EXTRACTOR]
    # Three frames in two spans, with a mean of (2, 1): odds of 4 to 2.
    top_objects = pooler.pool(features_of([np.float16([[6, 0], [0, 0]]), np.float16([[0, 3]])]))

    assert top_objects.probabilities == pytest.approx([2 / 3, 1 / 3])


def test_eq_4_and_the_sum_over_objects():
    affinity = Affinity(DEFINITIONS, ACTIONS, objects_per_action=0)

    assert affinity.objects.tolist() == [[0, 1, 2], [2, 1, 0]]
    assert affinity.values == pytest.approx(np.array([[0.96, 0.936, 0.28], [1, 0.6, 0]]))
    assert affinity([SEEN]) == pytest.approx(np.array([[0.48 + 0.2808 + 0.056, 0.2 + 0.18]]))


def test_eq_5_keeps_a_videos_likeliest_objects_as_they_are():
    top_objects = likeliest_objects(np.log(np.float32([2, 5, 3])), objects_per_video=2)

    assert top_objects.objects.tolist() == [1, 2]
    assert top_objects.probabilities == pytest.approx([0.5, 0.3])
    assert Affinity(DEFINITIONS, ACTIONS, 0)([top_objects]) == pytest.approx(
        np.array([[0.468 + 0.084, 0.3 + 0.3]])
    )


def test_eq_6_keeps_a_videos_likeliest_actions():
    kept = sparsified(np.array([[0.1, 0.6, 0.3], [0.5, 0.1, 0.4]]), 2)

    assert kept.tolist() == [[0, 0.6, 0.3], [0.5, 0, 0.4]]


def test_eq_7_keeps_an_actions_nearest_objects():
    affinity = Affinity(DEFINITIONS, ACTIONS, objects_per_action=1)

    assert affinity([SEEN]) == pytest.approx(np.array([[0.5 * 0.96, 0.2 * 1]]))


@given(seeds, st.integers(0, 40), st.integers(0, 40), st.integers(1, 300))
def test_the_sparse_form_equals_the_dense_equations(seed, per_video, per_action, count):
    random = np.random.default_rng(seed)
    definitions, actions = (unit(random.random((rows, 8))) for rows in (30, count))
    mean_logits = random.normal(size=30).astype(np.float32)

    def masked(rows, most):
        ranks = np.argsort(np.argsort(-rows))
        return rows * (ranks < (most or 30))

    seen = masked(np.exp(mean_logits) / np.exp(mean_logits).sum(), per_video)
    expected = masked(actions @ definitions.T, per_action) @ seen

    found = Affinity(definitions, actions, per_action)([likeliest_objects(mean_logits, per_video)])

    assert found[0] == pytest.approx(expected, abs=1e-5)


@given(seeds, st.lists(st.booleans(), min_size=1, max_size=4), st.floats(0.01, 100))
def test_a_sum_ignores_other_videos_and_the_scale_of_the_weights(seed, kinds, factor):
    random = np.random.default_rng(seed)
    by_descriptor = [
        Scores(sparsified(random.random((3, 6)), 2), random.random() + 0.1, k) for k in kinds
    ]

    together = fuse(by_descriptor).scores
    alone = fuse(
        [Scores(v.scores[1:2], factor * v.weight, v.is_probability) for v in by_descriptor]
    )

    assert together.sum(axis=1) == pytest.approx(1)
    assert alone.scores[0] == pytest.approx(together[1])


def test_gelu_is_within_a_thousandth_of_the_exact_one():
    x = np.linspace(-20, 20, 4001, dtype=np.float32)

    assert gelu(x)[0] == pytest.approx(torch.nn.functional.gelu(torch.tensor(x)).numpy(), abs=1e-3)


def test_the_gradient_is_pytorchs():
    random = np.random.default_rng(0)
    inputs, weights = random.normal(size=(600, 5)), random.normal(size=(5, 1000))
    labels, weighing = random.integers(1000, size=600), random.random(600)
    tracked = torch.tensor(weights, requires_grad=True)
    activations = torch.nn.functional.gelu(torch.tensor(inputs) @ tracked, approximate="tanh")
    losses = torch.nn.functional.cross_entropy(activations, torch.tensor(labels), reduction="none")
    (losses @ torch.tensor(weighing)).backward()

    assert np.allclose(gradient(weights, inputs, labels, weighing), tracked.grad, atol=1e-4)


def test_training_takes_the_steps_of_pytorchs_adam(monkeypatch):
    sentences = list(unit(np.random.default_rng(0).normal(size=(3, 4, 16))))
    trained, steps = train(sentences, seed=5), sentence_classifier.STEPS
    monkeypatch.setattr(sentence_classifier, "STEPS", 0)
    tracked = torch.tensor(train(sentences, seed=5), requires_grad=True)
    optimiser = torch.optim.Adam([tracked], LEARNING_RATE, weight_decay=PENALTY)
    for _ in range(steps):
        optimiser.zero_grad()
        sums = SCALE * torch.tensor(np.concatenate(sentences)) @ tracked[:-1] + tracked[-1]
        activations = torch.nn.functional.gelu(sums, approximate="tanh")
        (3 * torch.nn.functional.cross_entropy(activations, torch.arange(12) // 4)).backward()
        optimiser.step()

    assert np.allclose(trained, tracked.detach(), atol=1e-3)


def test_training_is_seeded_and_weighs_each_action_alike():
    few, many = np.eye(100, dtype=np.float32)[[0]], np.eye(100, dtype=np.float32)[[1] * 200]

    first, again, other = (train([few, many], seed) for seed in (1, 1, 2))

    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert classify(unit(few + 0.7 * many[0]), first)[0, 0] > 0.5
    assert np.allclose(first, train([few, many[:1]], 1), atol=1e-3)
