"""Showing which sentences of the actions' descriptions are kept."""

from gerund.descriptors.paper.class_texts import nearest_sentences
from gerund.errors import UsageError
from gerund.files import File
from gerund.io.actions import Actions, action_list, with_descriptions
from gerund.models.encoders import EMBEDDER, SentenceEncoder
from gerund.results import Sentence
from gerund.tasks.session import Config, Session
from gerund.types import Settings


def select_sentences(
    actions: Actions,
    descriptions: File | None = None,
    *,
    language: str = "en",
    settings: Settings | None = None,
    model: File = EMBEDDER.default,
    device: str = "auto",
    engine: str = "auto",
) -> dict[str, list[Sentence]]:
    """By action, the sentences that a `Recognizer` would keep, the nearest first."""
    offered = action_list(actions, language)
    if descriptions is not None:
        offered = with_descriptions(offered, descriptions, language)
    if not any(offered.sentences):
        raise UsageError("no action has sentences; give --descriptions, or a file that has some")
    config = Config.of(locals() | {"models": {EMBEDDER.name: model}})
    with Session(config, keeps_models=True) as session:
        embedder = session.model_set().runner(SentenceEncoder, EMBEDDER)
        embedder.prepare()
        kept = nearest_sentences(offered, embedder, config.settings.sentences_per_action)
    return dict(zip(offered.names, kept, strict=True))
