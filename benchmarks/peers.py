"""The scripts that one would write without gerund: transformers, over 8 frames of each video.

As a program: peers.py siglip|xclip fp32|bf16 ACTIONS_FILE VIDEO
"""

import sys
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import torch
from transformers import AutoModel, AutoProcessor, PreTrainedModel, ProcessorMixin

Labeller = Callable[[Path], str]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def read_frames(video: Path) -> list[np.ndarray]:
    """Converts only the frames that it keeps, and stops at the last of them."""
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        wanted = [int((slot + 0.5) * stream.frames / 8) for slot in range(8)]
        frames = []
        for number, frame in enumerate(container.decode(stream)):
            if number in wanted:
                frames += [frame.to_ndarray(format="rgb24")] * wanted.count(number)
            if number == wanted[-1]:
                break
    return frames + frames[-1:] * (8 - len(frames))


@torch.inference_mode()
def siglip(
    actions: list[str], precision: str, device: str = "cpu", name: str | None = None
) -> Labeller:
    model, processor = _load(name or "google/siglip2-base-patch16-224", precision, device)
    prompts = [f"a photo of a person {action.lower()}." for action in actions]
    tokens = processor(text=prompts, padding="max_length", max_length=64, return_tensors="pt")
    texts = _unit(model.get_text_features(input_ids=tokens.input_ids.to(device)).pooler_output)

    @torch.inference_mode()
    def label(video: Path) -> str:
        pixels = processor(images=read_frames(video), return_tensors="pt").pixel_values
        frames = _unit(model.get_image_features(pixels.to(device, model.dtype)).pooler_output)
        return actions[int((texts @ frames.mean(0)).argmax())]

    return label


@torch.inference_mode()
def xclip(
    actions: list[str], precision: str, device: str = "cpu", name: str | None = None
) -> Labeller:
    """The model's own forward pass, but with the names encoded once, not for each clip."""
    model, processor = _load(name or "microsoft/xclip-base-patch32", precision, device)
    tokens = processor.tokenizer(actions, padding=True, return_tensors="pt").to(device)
    encoded = model.text_model(**tokens)
    model.text_model.forward = lambda *_, **__: encoded

    @torch.inference_mode()
    def label(video: Path) -> str:
        pixels = processor.image_processor(read_frames(video), return_tensors="pt").pixel_values
        logits = model(**tokens, pixel_values=pixels.to(device, model.dtype)).logits_per_video
        return actions[int(logits.argmax())]

    return label


def _load(name: str, precision: str, device: str) -> tuple[PreTrainedModel, ProcessorMixin]:
    model = AutoModel.from_pretrained(name, dtype=DTYPES[precision]).to(device)
    return model, AutoProcessor.from_pretrained(name)


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(vectors.float(), dim=-1)


PEERS = {"siglip": siglip, "xclip": xclip}

if __name__ == "__main__":
    peer, precision, names, video = sys.argv[1:]
    print(PEERS[peer](Path(names).read_text().splitlines(), precision)(Path(video)))
