"""Showing which sentences of the actions' descriptions are kept."""

from gerund.actions.action_list import Actions, action_list
from gerund.actions.descriptions import with_descriptions
from gerund.descriptors.soft_labels import nearest_sentences
from gerund.errors import UsageError
from gerund.models.devices import choose_engine
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.models.toolkit import Toolkit
from gerund.paths import File
from gerund.results import Sentence
from gerund.settings import Settings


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
    toolkit = Toolkit(choose_engine(device, engine), {EMBEDDER.name: model}, offered.language)
    embedder = toolkit.runner(Embedder, EMBEDDER)
    toolkit.prepare()
    kept = nearest_sentences(offered, embedder, (settings or Settings()).sentences_per_action)
    return dict(zip(offered.names, kept, strict=True))
