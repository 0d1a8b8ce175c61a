"""The real architectures at toy size, trained for a moment to tell red, green and blue apart."""

import json

import torch
from footage import COLOURS
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, CLIPConfig, SiglipConfig, XCLIPConfig

from gerund.descriptors.clip import MANY_TEMPLATES

WORDS = ["<pad>", "<unknown>", *COLOURS, "<end>"]  # CLIP finds the end as the highest id.
NAMES = [*COLOURS, "whatever"]  # Unknown words, and so the background phrases, look black.
LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TEXT = LAYERS | {"vocab_size": len(WORDS), "max_position_embeddings": 16}
TEXT |= {"bos_token_id": 0, "pad_token_id": 0, "eos_token_id": 2}
VISION = LAYERS | {"image_size": 32, "patch_size": 16}
TEMPORAL = {"mit_hidden_size": 32, "mit_intermediate_size": 32, "mit_num_attention_heads": 2}


def config_of(family):
    if family == "xclip":
        return XCLIPConfig(text_config=TEXT, vision_config=VISION | TEMPORAL, projection_dim=32)
    config = SiglipConfig if family == "siglip" else CLIPConfig
    return config(text_config=TEXT, vision_config=VISION)


def save_untrained(folder, config):
    torch.manual_seed(0)
    network = AutoModel.from_config(config)
    for name, weights in network.named_parameters():
        if name == "mit.position_embedding":
            torch.nn.init.zeros_(weights)
    network.save_pretrained(folder)
    tokenizer = Tokenizer(
        models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unknown>")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    end = [("<end>", len(WORDS) - 1)]
    tokenizer.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=end)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    scaling = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
    return network, tokenizer


def save_trained(folder, family):
    network, tokenizer = save_untrained(folder, config_of(family))
    tokenizer.enable_padding(length=16)
    prompts = [template.format(colour, colour) for template in MANY_TEMPLATES for colour in NAMES]
    tokens = torch.tensor([row.ids for row in tokenizer.encode_batch(prompts)])
    answers = torch.arange(len(prompts)) % len(NAMES)
    pixels = (torch.tensor([*COLOURS.values(), (0, 0, 0)]) / 127.5 - 1)[..., None, None].expand(
        -1, -1, 32, 32
    )
    embed = network.get_video_features if family == "xclip" else network.get_image_features
    pixels = pixels[:, None].expand(-1, 8, -1, -1, -1) if family == "xclip" else pixels

    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(100):
        pictures = torch.nn.functional.normalize(embed(pixels).pooler_output)
        texts = torch.nn.functional.normalize(network.get_text_features(tokens).pooler_output)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(5 * texts @ pictures.T, answers).backward()
        optimiser.step()
    torch.nn.init.constant_(network.logit_scale, 1.2)
    network.save_pretrained(folder)
    return folder
