"""A pretrained model that answers a question about a frame, in one sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gerund.errors import ModelError
from gerund.linalg import Floats, Pixels
from gerund.models.backends.base import Engine
from gerund.models.pool import Runner
from gerund.models.spec import Model
from gerund.models.tokenizer import read_tokenizer
from gerund.store import Store
from gerund.threads import once

MAX_TOKENS = 32

PLACEHOLDER, END = "<image>", "<end_of_utterance>"


def prompt_text(question: str, frame_tokens: int) -> str:
    """SmolVLM's chat template, for one frame that is not split into tiles."""
    picture = f"<global-img>{PLACEHOLDER * frame_tokens}"
    edge = "<fake_token_around_image>"
    return f"<|im_start|>User:{edge}{picture}{edge}{question}{END}\nAssistant:"


class _Talk(NamedTuple):
    prompt: list[int]
    answer: list[int]


class Captioner(Runner):
    def __init__(self, model: Model, engine: Engine, store: Store | None = None) -> None:
        super().__init__(model, engine, store)
        self._tokenizer = once(lambda: read_tokenizer(self.tokenizer_folder()))

    def answer(self, frames: Pixels, questions: Sequence[str]) -> list[str]:
        """Asks one question of each frame. It takes the likeliest token, so answers repeat."""
        talks, seen = self._start(self._see(frames), questions)
        rows, heads, width = self.model.spec.past
        # Of one size throughout, since OpenVINO builds new kernels for each shape that it meets.
        room, known = max(len(talk.prompt) for talk in talks) + MAX_TOKENS, 0
        past = np.zeros((rows, len(talks), heads, room, width), np.float32)
        # All go in step, so that none is padded: one with a longer prompt reads while others say.
        tokens = np.array([talk.prompt[: seen.shape[1]] for talk in talks], np.int64)
        while not all(map(self._has_ended, talks)):
            given = past if known else past[:, :, :, :0]
            logits, added = self.run("next-token", tokens, seen, given, np.array([known], np.int64))
            past[:, :, :, known : known + tokens.shape[1]] = added
            known, seen = known + tokens.shape[1], np.zeros_like(seen[:, :1])
            tokens = logits.argmax(axis=1, keepdims=True)
            for talk, token in zip(talks, tokens, strict=True):
                if known < len(talk.prompt):
                    token[0] = talk.prompt[known]
                elif not self._has_ended(talk):
                    talk.answer.append(int(token[0]))
        return [" ".join(self._tokenizer().decode(talk.answer).split()) for talk in talks]

    def _see(self, frames: Pixels) -> Floats:
        """This is most of the cost, so a still frame is looked at once."""
        is_new = np.array([True, *(frames[1:] != frames[:-1]).any(axis=(1, 2, 3))])
        seen: Floats = self.run("pictures", frames[is_new])[0][is_new.cumsum() - 1]
        return seen

    def _start(self, seen: Floats, questions: Sequence[str]) -> tuple[list[_Talk], Floats]:
        """With what was seen laid over the placeholders, as far as the shortest prompt goes."""
        count, length, width = seen.shape
        prompts = [self._tokenizer().encode(prompt_text(each, length)) for each in questions]
        is_placeholder = np.array(min(prompts, key=len).tokens) == PLACEHOLDER
        if is_placeholder.sum() != length:
            raise ModelError(f"the tokenizer of {self.model.source} has no {PLACEHOLDER} token")
        laid = np.zeros((count, len(is_placeholder), width), np.float32)
        laid[:, is_placeholder] = seen
        return [_Talk(prompt.ids, []) for prompt in prompts], laid

    def _has_ended(self, talk: _Talk) -> bool:
        last = self._tokenizer().id_to_token(talk.answer[-1]) if talk.answer else ""
        return len(talk.answer) >= MAX_TOKENS or (last or "").endswith((END, ".", '."', "!"))
