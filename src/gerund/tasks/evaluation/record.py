"""All that a report is made from, and every way in which the run differs from the paper's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gerund.descriptors.paper.observers import CAPTIONER
from gerund.io.actions import ActionList
from gerund.models.registry import MODELS
from gerund.scoring.ensemble import Ensemble
from gerund.tasks.evaluation.datasets import Dataset
from gerund.tasks.evaluation.ground_truth import Labelled
from gerund.tasks.evaluation.results import Evaluation
from gerund.tasks.evaluation.trials import MethodUnderTest, Trial
from gerund.types import Settings
from gerund.video.sampling import Region

_PAPERS_MODELS = {
    "classifier": ("Object model", MODELS["bit-152x2"].source),
    "embedder": ("Embedder", MODELS["paraphrase-distilroberta"].source),
}


@dataclass(frozen=True)
class Record:
    """A finished evaluation, with all that went into it."""

    evaluation: Evaluation
    trials: Sequence[Trial]
    """One for each of the evaluation's results."""
    videos: Sequence[Labelled]
    actions: ActionList
    dataset: Dataset | None
    methods_tested: Sequence[MethodUnderTest]
    settings: Settings
    inputs: Mapping[str, Any]

    @property
    def region(self) -> Region | None:
        """The one part of the picture that every method was shown."""
        return self.methods_tested[0].ensemble.view.region

    @cached_property
    def models(self) -> dict[str, list[dict[str, Any]]]:
        """By method."""
        return {each.name: models_of(each.ensemble) for each in self.methods_tested}

    @cached_property
    def varied(self) -> list[str]:
        """The settings that differ between the results."""
        return self.evaluation.varied_settings()

    def changes(self, settings: Settings) -> str:
        return ", ".join(f"{name} {asdict(settings)[name]}" for name in self.varied)


def models_of(ensemble: Ensemble) -> list[dict[str, Any]]:
    return [
        {
            "kind": runner.model.kind,
            "source": runner.model.source,
            "revision": runner.model.revision,
            "precision": runner.precision,
            "trained_on": list(runner.model.labelled_data),
        }
        for runner in ensemble.context.models.runners
    ]


class Difference(NamedTuple):
    point: str
    paper: str
    here: str


def differences(record: Record, tested: MethodUnderTest) -> Iterator[Difference]:
    method = tested.ensemble.method
    for term in method.terms:
        if term.descriptor not in ("objects", "sentences"):
            yield Difference(term.descriptor, "No such descriptor", f"Added at {term.weight:g}")
    if not (method.has("objects") or method.has("sentences")):
        return
    yield from _of_models(record, tested)
    yield from _of_texts(record, tested)
    if method.has("objects"):
        yield from _of_objects(method.follows_authors)
    if method.has("sentences"):
        yield from _of_sentences(record)
    if method.has("objects") and method.has("sentences") and not method.follows_authors:
        terms = " + ".join(f"{term.weight:g} {term.descriptor}" for term in method.terms)
        paper = "A plain sum; in the authors' code, 0.6 objects + 0.4 sentences"
        yield Difference("Eq. 1", paper, f"{terms}, each row scaled to sum to 1")
    for name, theirs in asdict(_authors_settings(record)).items():
        if name != "seed" and (ours := getattr(record.settings, name)) != theirs:
            yield Difference(name, str(theirs), str(ours or "all"))


def _authors_settings(record: Record) -> Settings:
    is_kinetics = record.dataset is not None and record.dataset.name == "kinetics400"
    return Settings(sentences_per_action=20) if is_kinetics else Settings()


def _of_models(record: Record, tested: MethodUnderTest) -> Iterator[Difference]:
    models = record.models[tested.name]
    for model in models:
        point, theirs = _PAPERS_MODELS.get(model["kind"], ("", model["source"]))
        if model["source"] != theirs:
            yield Difference(point, theirs, model["source"])
            if model["kind"] == "classifier":
                yield Difference("Framing", "The central 224 of 256 pixels", "The whole frame")
    if (precision := models[0]["precision"]) != "torch-fp32":
        yield Difference("Precision", "fp32", precision)


def _of_texts(record: Record, tested: MethodUnderTest) -> Iterator[Difference]:
    described, count = sum(map(bool, record.actions.sentences)), len(record.actions.names)
    source = record.inputs["descriptions"] or "the list of actions"
    yield Difference(
        "Descriptions",
        "The authors' texts from the web, for every class",
        f"From {source}, for {described} of {count} classes" if described else "None: names alone",
    )
    if described:
        yield Difference(
            "Sentences",
            "Split by NLTK, with contractions spelled out and only ASCII letters kept",
            "Split by sentencex, and put in lower case",
        )
    if not tested.ensemble.method.follows_authors:
        yield Difference("Class names", "Not among the sentences", "Among them, in a few phrasings")


def _of_objects(follows_authors: bool) -> Iterator[Difference]:
    yield Difference(
        "w(y)",
        "The definition; in the authors' code, every WordNet sense of every lemma",
        "Every sense that is among the objects" if follows_authors else "Lemmas, then definition",
    )
    if not follows_authors:
        yield Difference("s(z)", "One embedding of the sentences, joined", "Their mean embedding")


def _of_sentences(record: Record) -> Iterator[Difference]:
    files = [f"the captions in {name}" for name in record.inputs["captions"]]
    observers = [*record.inputs["observers"], *files] or [CAPTIONER.default]
    yield Difference(
        "Observers", "Three Transformers, trained on ActivityNet Captions", "; ".join(observers)
    )
    yield Difference(
        "Eq. 2",
        "One layer; in the authors' code, a hidden layer of 32",
        "One layer, trained by 60 steps of Adam with an L2 penalty, each class weighing the same",
    )
