"""From prompts to the token ids that a text tower takes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gerund.errors import ModelError, cause
from gerund.models.checkpoint import SENTENCEPIECE_FILE, TOKENIZER_FILE
from gerund.models.model import Preprocessing
from gerund.vectors import Array

Tokenize: TypeAlias = Callable[[Sequence[str]], Array]


def load_tokenizer(folder: Path, preprocessing: Preprocessing) -> Tokenize:
    # SigLIP 2 ships its vocabulary in both forms, and the general one takes over a second to load.
    is_quick = preprocessing.pad_token is not None and (folder / SENTENCEPIECE_FILE).is_file()
    file = folder / (SENTENCEPIECE_FILE if is_quick else TOKENIZER_FILE)
    try:
        return (_sentencepiece if is_quick else _general)(file, preprocessing)
    except Exception as error:  # tokenizers raises no narrower type.
        raise ModelError(f"cannot read {file}: {cause(error)}") from None


def _general(file: Path, preprocessing: Preprocessing) -> Tokenize:
    from tokenizers import Tokenizer

    tokenizer, pad = Tokenizer.from_file(str(file)), preprocessing.pad_token
    tokenizer.encode_special_tokens = True  # "<eos>" in an action is only text.
    tokenizer.enable_truncation(preprocessing.tokens)
    if pad is None:
        tokenizer.enable_padding()
    else:
        tokenizer.enable_padding(length=preprocessing.tokens, pad_id=tokenizer.token_to_id(pad))
    return lambda prompts: np.array([row.ids for row in tokenizer.encode_batch(prompts)], np.int64)


def _sentencepiece(file: Path, preprocessing: Preprocessing) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=file.read_bytes())
    length, pad = preprocessing.tokens, pieces.piece_to_id(preprocessing.pad_token)

    def tokenize(prompts: Sequence[str]) -> Array:
        rows = [[*pieces.encode(prompt)[: length - 1], pieces.eos_id()] for prompt in prompts]
        return np.array([row + [pad] * (length - len(row)) for row in rows], np.int64)

    return tokenize
