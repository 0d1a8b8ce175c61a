"""The numbers that the paper's method leaves to be chosen."""

from dataclasses import asdict, dataclass

from gerund.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Of the descriptors `objects` and `sentences`. For each count, 0 keeps all."""

    objects_per_video: int = 100
    """Eq. 5: how many of a video's likeliest objects count."""
    actions_per_video: int = 10
    """Eq. 6: how many actions keep the probability that the captions give them."""
    objects_per_action: int = 20
    """Eq. 7: how many of an action's nearest objects count."""
    sentences_per_action: int = 22
    """How many sentences of an action's description are kept."""
    seed: int = 0
    """For the first weights of the sentence classifier."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int) or value < 0:
                raise UsageError(f"{name} must be a whole number from 0 up, not {value!r}")
