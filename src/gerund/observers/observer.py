"""What an observer is, and several of them as one."""

from collections.abc import Sequence
from typing import Protocol

from gerund.results import Caption
from gerund.watching import Describer, Summariser, Watched


class Observer(Summariser[list[Caption]], Protocol):
    """Its summary of a video is its captions, in the order of time."""


class DescribingObserver:
    """An observer whose description of a span is an array of captions."""

    def __init__(self, name: str, describer: Describer) -> None:
        self._name, self.describers = name, [describer]

    def summarise(self, video: Watched) -> list[Caption]:
        return [
            Caption(self._name, text, span.start_ms / 1000, span.end_ms / 1000)
            for span, texts in video.by(self.describers[0]).items()
            for text in texts.tolist()
            if text
        ]


class Panel:
    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers
        self.describers = [each for observer in observers for each in observer.describers]

    def summarise(self, video: Watched) -> list[Caption]:
        return [caption for observer in self._observers for caption in observer.summarise(video)]
