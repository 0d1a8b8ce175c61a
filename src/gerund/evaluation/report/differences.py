"""Every way in which an evaluation's models and texts differ from the paper's."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

from gerund.evaluation.report.record import Record
from gerund.evaluation.trials import Contestant
from gerund.models.registry import MODELS
from gerund.observers.pretrained import CAPTIONER
from gerund.settings import Settings

_PAPERS_MODELS = {
    "classifier": ("Object model", MODELS["bit-152x2"].source),
    "embedder": ("Embedder", MODELS["paraphrase-distilroberta"].source),
}


class Difference(NamedTuple):
    point: str
    paper: str
    here: str


def differences(record: Record, contestant: Contestant) -> Iterator[Difference]:
    method = contestant.ensemble.method
    for term in method.terms:
        if term.descriptor not in ("objects", "sentences"):
            yield Difference(term.descriptor, "No such descriptor", f"Added at {term.weight:g}")
    if not method.has_embedder:
        return
    yield from _of_models(record, contestant)
    yield from _of_texts(record, contestant)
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


def _of_models(record: Record, contestant: Contestant) -> Iterator[Difference]:
    models = record.models[contestant.name]
    for model in models:
        point, theirs = _PAPERS_MODELS.get(model["kind"], ("", model["source"]))
        if model["source"] != theirs:
            yield Difference(point, theirs, model["source"])
            if model["kind"] == "classifier":
                yield Difference("Framing", "The central 224 of 256 pixels", "The whole frame")
    if (precision := models[0]["precision"]) != "torch-fp32":
        yield Difference("Precision", "fp32", precision)


def _of_texts(record: Record, contestant: Contestant) -> Iterator[Difference]:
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
    if not contestant.ensemble.method.follows_authors:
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
