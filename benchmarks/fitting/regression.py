"""Logistic regression with a few features, on weighted rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from gerund.linalg import log_sigmoid
from gerund.scoring.open_set import Regressors

_PENALTY = 1e-4  # Some kinds of footage separate perfectly, which would need infinite slopes.


class Rows(NamedTuple):
    features: np.ndarray
    truths: np.ndarray
    weights: np.ndarray


def rows_of(features: Regressors, truths: np.ndarray, weights: np.ndarray) -> Rows:
    *columns, truths, weights = map(np.ravel, np.broadcast_arrays(*features, 1.0, truths, weights))
    return Rows(np.column_stack(columns)[weights > 0], truths[weights > 0], weights[weights > 0])


def stacked(*parts: Rows) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def joined(parts: Iterable[Rows]) -> Rows:
    """With weights that sum to 1."""
    rows = stacked(*parts)
    return rows._replace(weights=rows.weights / rows.weights.sum())


def regress(rows: Rows) -> np.ndarray:
    """The bias comes last, and is not penalised."""
    model = LogisticRegression(C=1 / _PENALTY, solver="newton-cholesky", tol=1e-10)
    model.fit(rows.features[:, :-1], rows.truths, rows.weights)
    return np.append(model.coef_, model.intercept_)


def least_loss(rows: Rows) -> float:
    odds = rows.features @ regress(rows)
    return float(-rows.weights @ log_sigmoid(np.where(rows.truths, odds, -odds)))
