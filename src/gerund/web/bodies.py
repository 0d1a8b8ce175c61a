"""What requests hold."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from gerund.searching.run import MAX_TOP

Text = Annotated[str, Field(min_length=1)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Labelling(_Body):
    actions: Text | tuple[Text, ...]
    videos: list[Text] | None = None
    """Ids. By default, all of them."""


class OfOneVideo(_Body):
    actions: Text | tuple[Text, ...]
    video: Text


class Searching(_Body):
    query: Text
    top: Annotated[int, Field(ge=1, le=MAX_TOP)] = 24


class Offered(_Body):
    actions: Annotated[list[Text], Field(min_length=1)]
    """The names, as a task gives them."""


class Corrected(Offered):
    action: Text | None
    """None for "none of these"."""
