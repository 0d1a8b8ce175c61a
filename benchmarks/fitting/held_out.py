"""What each set gets from a calibration that was fitted to the others."""

from collections.abc import Sequence

import numpy as np
from clip_sets import print_row

from fitting.calibrating import Evidence, calibrate
from fitting.tasks import FOLDS, Fitter, Task
from gerund.io.actions import NONE
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import DecisionRule
from gerund.tasks.evaluation.metrics import calibration_error

HEADINGS = ("Named rightly", "Others given null", "ECE, 5 actions", "ECE, all")


def report(name: str, fitter: Fitter, tasks: Sequence[Task], evidence: Sequence[Evidence]) -> None:
    for task in tasks:
        calibration, figures = calibrate(evidence, set(FOLDS) - {task.fold}), []
        for size in (5, len(task.actions.names)):
            rows = []
            for offered in task.lists(size, 100):
                classifier = Classifier(fitter(task.actions.only(offered)), calibration=calibration)
                places, scores, *_ = DecisionRule().answers(classifier.predict_proba(task.pooled))
                truths = np.where(np.isin(task.labels, offered), task.labels, NONE)
                rows.append((np.append(offered, NONE)[places] == truths, truths != NONE, scores))
            is_right, is_shown, scores = map(np.concatenate, zip(*rows, strict=True))
            if size == 5:
                figures += [f"{100 * is_right[own].mean():.1f}" for own in (is_shown, ~is_shown)]
            figures.append(f"{calibration_error(scores, is_right):.3f}")
        print_row(name, task.name, *figures)
