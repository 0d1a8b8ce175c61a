"""The paper's pipeline as one would script it, with gerund's models, frames and questions."""

from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import timm
import torch
from peers import DTYPES, Labeller
from sentence_transformers import SentenceTransformer
from torch.nn.functional import cross_entropy, gelu
from transformers import AutoModelForImageTextToText, AutoProcessor

from gerund.descriptors.paper.class_texts import NAME_TEMPLATES
from gerund.descriptors.paper.objects import definition_vectors
from gerund.descriptors.paper.observers import QUESTIONS
from gerund.models.backends.devices import choose_engine
from gerund.models.captioner import MAX_TOKENS
from gerund.models.encoders import SentenceEncoder
from gerund.models.registry import MODELS
from gerund.video.sampling import label_spans

CLASSIFIER, EMBEDDER = MODELS["vit-base-21k"], MODELS["paraphrase-minilm"]
CAPTIONER = MODELS["smolvlm2-256m"]


def paper(actions: list[str], precision: str, device: str = "cpu") -> Labeller:
    dtype = DTYPES[precision]
    classifier = timm.create_model(f"hf-hub:{CLASSIFIER.source}", pretrained=True)
    classifier = classifier.eval().to(device, dtype)
    caption, embedder = (
        _captioner(dtype, device),
        SentenceTransformer(EMBEDDER.source, device=device),
    )

    def embed(texts: list[str]) -> torch.Tensor:
        return torch.tensor(embedder.encode(texts, normalize_embeddings=True))

    sentences = embed(
        [each.format(action.lower()) for action in actions for each in NAME_TEMPLATES]
    )
    # Taken from gerund, since making them takes minutes and is not timed.
    objects = definition_vectors(21843, SentenceEncoder(EMBEDDER, choose_engine("cpu")), False)
    names = sentences.view(len(actions), len(NAME_TEMPLATES), -1).mean(1)
    affinity = _sparse(torch.nn.functional.normalize(names) @ torch.tensor(objects).T, 20)
    layer = _trained(sentences, len(actions))

    @torch.inference_mode()
    def label(video: Path) -> str:
        seconds, asked = _frames(video)
        pixels = torch.tensor(np.stack(seconds)).to(device).permute(0, 3, 1, 2) / 127.5 - 1
        seen = _sparse(classifier(pixels.to(dtype)).float().mean(0).softmax(0).cpu(), 100)
        said = " ".join(text for frames in asked for text in caption(frames)).lower()
        scores_of = affinity @ seen, _sparse(gelu(layer(4 * embed([said])))[0].softmax(0), 10)
        return actions[int(sum(each / each.sum().clamp(min=1e-12) for each in scores_of).argmax())]

    return label


def _frames(video: Path) -> tuple[list[np.ndarray], list[list[np.ndarray]]]:
    """One a second for the classifier, and for each span one a question."""
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        rate, frames = float(stream.average_rate or 25), [*container.decode(stream)]

    def at(moments: list[float], side: int) -> list[np.ndarray]:
        chosen = (frames[min(int(moment * rate), len(frames) - 1)] for moment in moments)
        return [frame.to_ndarray(width=side, height=side, format="rgb24") for frame in chosen]

    spans = label_spans(len(frames) / rate)
    seconds = [each for span in spans for each in span.moments(max(round(span.seconds), 1))]
    return at(seconds, 224), [at(span.moments(len(QUESTIONS)), 512) for span in spans]


def _captioner(dtype: torch.dtype, device: str) -> Callable[[list[np.ndarray]], list[str]]:
    model = AutoModelForImageTextToText.from_pretrained(CAPTIONER.source, dtype=dtype).to(device)
    processor = AutoProcessor.from_pretrained(CAPTIONER.source, padding_side="left")
    chats = [
        [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
        for question in QUESTIONS
    ]
    prompts = processor.apply_chat_template(chats, add_generation_prompt=True)
    ends = processor.tokenizer.convert_tokens_to_ids(["<end_of_utterance>", ".", '."', "!"])

    def caption(frames: list[np.ndarray]) -> list[str]:
        inputs = processor(
            text=prompts,
            images=[[frame] for frame in frames],
            do_image_splitting=False,
            do_resize=False,
            padding=True,
            return_tensors="pt",
        ).to(device, dtype)
        said = model.generate(
            **inputs, max_new_tokens=MAX_TOKENS, do_sample=False, eos_token_id=ends
        )
        return processor.batch_decode(
            said[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )

    return caption


def _trained(sentences: torch.Tensor, actions: int) -> torch.nn.Linear:
    torch.manual_seed(0)
    layer = torch.nn.Linear(sentences.shape[1], actions)
    optimiser = torch.optim.Adam(layer.parameters(), 0.01)
    labels = torch.arange(len(sentences)) // len(NAME_TEMPLATES)
    for _ in range(60):
        optimiser.zero_grad()
        cross_entropy(gelu(layer(4 * sentences)), labels).backward()
        optimiser.step()
    return layer


def _sparse(values: torch.Tensor, count: int) -> torch.Tensor:
    kept = values.topk(min(count, values.shape[-1]))
    return torch.zeros_like(values).scatter(-1, kept.indices, kept.values)
