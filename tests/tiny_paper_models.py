"""The paper's kinds of model at toy size, made to tell red, green and blue apart."""

import json

import timm
import torch
from footage import COLOURS
from timm.data import ImageNetInfo
from timm.models._hub import save_for_hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, AutoModelForImageTextToText, BertConfig, SmolVLMConfig

from gerund.descriptors.paper.observers import QUESTIONS
from gerund.models.captioner import END, PLACEHOLDER, prompt_text

# ImageNet-1k classes whose WordNet entry names one colour and no other.
COLOURED_OBJECTS = {"red": "red wine", "green": "green snake", "blue": "little blue heron"}
WORDS = ["<pad>", "<unknown>", "<start>", *COLOURS, "wall"]
LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
LAYERS |= {"num_attention_heads": 2}


def scaled_colours(side):
    return (torch.tensor([*COLOURS.values()]) / 127.5 - 1)[..., None, None].expand(
        -1, -1, side, side
    )


def fit(parameters, loss, steps):
    optimiser = torch.optim.Adam(parameters, 5e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def save_classifier(folder, seed=0):
    """Sees red wine in a red picture, a green snake in a green one, and a blue heron."""
    torch.manual_seed(seed)
    shape = {"img_size": 32, "embed_dim": 32, "depth": 1, "num_heads": 2}
    network = timm.create_model(
        "vit_base_patch16_224", pretrained_cfg_overlay={"input_size": (3, 32, 32)}, **shape
    )
    names = [text.split(",")[0] for text in ImageNetInfo().label_descriptions()]
    answers = torch.tensor([names.index(name) for name in COLOURED_OBJECTS.values()])
    pixels = scaled_colours(32)
    fit(
        network.parameters(),
        lambda: torch.nn.functional.cross_entropy(network(pixels), answers),
        60,
    )
    save_for_hf(network, folder, model_args=shape, safe_serialization=True)
    return folder


def save_embedder(folder, config=None, tokens=32):
    """By default a bag of words: each colour has an axis of its own, and the rest share one."""
    torch.manual_seed(0)
    network = AutoModel.from_config(config or BertConfig(vocab_size=len(WORDS), **LAYERS))
    if config is None:
        with torch.no_grad():
            for name, weights in network.named_parameters():
                if "LayerNorm" not in name:
                    weights.mul_(0.01)
            table = network.embeddings.word_embeddings.weight
            table[:, 0], table[:, 1] = 1, -1
            table[1, :2] *= -1  # Unknown words and <start> cancel out in part.
            for at in range(3, len(WORDS)):
                table[at] = 0
                table[at, 2 * at], table[at, 2 * at + 1] = 1, -1
    network.save_pretrained(folder)
    tokenizer = word_tokenizer(WORDS)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<start> $A", special_tokens=[("<start>", 2)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    steps = {"Transformer": "", "Pooling": "1_Pooling"}
    modules = [{"type": f"sentence_transformers.models.{s}", "path": p} for s, p in steps.items()]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": tokens}))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_mean_tokens": True}))
    return folder


def word_tokenizer(words):
    tokenizer = Tokenizer(models.WordLevel({w: at for at, w in enumerate(words)}, "<unknown>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def save_captioner(folder):
    """Says "red", "green wall" or "blue blue wall", so that its answers end at different steps."""
    torch.manual_seed(0)
    tokenizer = word_tokenizer([*WORDS, PLACEHOLDER, END])
    tokenizer.add_special_tokens([PLACEHOLDER, END])
    text = LAYERS | {"model_type": "llama", "vocab_size": tokenizer.get_vocab_size()}
    config = SmolVLMConfig(
        text_config=text | {"num_hidden_layers": 2, "num_key_value_heads": 1, "pad_token_id": 0},
        vision_config=LAYERS | {"image_size": 32, "patch_size": 8},
        image_token_id=tokenizer.token_to_id(PLACEHOLDER),
        scale_factor=2,
        pad_token_id=0,
    )
    network = AutoModelForImageTextToText.from_config(config)
    answers = [f"red {END} wall wall", f"green wall {END} wall", f"blue blue wall {END}"]
    batches = [
        torch.tensor([tokenizer.encode(f"{prompt_text(question, 4)} {a}").ids for a in answers])
        for question in QUESTIONS[:2]  # To this tokenizer the third is the same as the first.
    ]
    pixels = scaled_colours(32)[:, None].contiguous()

    def loss(tokens):
        logits = network(input_ids=tokens, pixel_values=pixels).logits[:, -5:-1]
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, -4:].flatten())

    fit(network.parameters(), lambda: sum(map(loss, batches)), 150)
    network.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    scaling = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
    return folder
