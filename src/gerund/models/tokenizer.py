"""From text to the token ids that a tower takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gerund.errors import ModelError, cause
from gerund.linalg import Array
from gerund.models.spec import SENTENCEPIECE_FILE, TOKENIZER_FILE, ModelSpec

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Tokenize: TypeAlias = Callable[[Sequence[str]], Array]


def read_tokenizer(folder: Path, limit: int | None = None) -> "Tokenizer":
    """Without padding. With a limit it is for users' text, in which "<eos>" is only text."""
    from tokenizers import Tokenizer

    with _reading(folder / TOKENIZER_FILE) as file:
        tokenizer: Tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if limit is not None:
        tokenizer.encode_special_tokens = True
        tokenizer.enable_truncation(limit)
    return tokenizer


def load_tokenizer(folder: Path, spec: ModelSpec) -> Tokenize:
    """For the prompts of a dual encoder."""
    # SigLIP 2 ships its vocabulary in both forms, and the general one takes over a second to load.
    is_quick = spec.pad_token is not None and (folder / SENTENCEPIECE_FILE).is_file()
    return (_sentencepiece if is_quick else _general)(folder, spec)


def _general(folder: Path, spec: ModelSpec) -> Tokenize:
    tokenizer, pad = read_tokenizer(folder, spec.tokens), spec.pad_token
    with _reading(folder / TOKENIZER_FILE):
        if pad is None:
            tokenizer.enable_padding()
        else:
            tokenizer.enable_padding(length=spec.tokens, pad_id=tokenizer.token_to_id(pad))
    return lambda prompts: np.array([row.ids for row in tokenizer.encode_batch(prompts)], np.int64)


def _sentencepiece(folder: Path, spec: ModelSpec) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    with _reading(folder / SENTENCEPIECE_FILE) as file:
        pieces = SentencePieceProcessor(model_proto=file.read_bytes())
    length, pad = spec.tokens, pieces.piece_to_id(spec.pad_token)

    def tokenize(prompts: Sequence[str]) -> Array:
        rows = [[*pieces.encode(prompt)[: length - 1], pieces.eos_id()] for prompt in prompts]
        return np.array([row + [pad] * (length - len(row)) for row in rows], np.int64)

    return tokenize


@contextmanager
def _reading(file: Path) -> Iterator[Path]:
    try:
        yield file
    except Exception as error:  # tokenizers raises no narrower type.
        raise ModelError(f"cannot read {file}: {cause(error)}") from None
