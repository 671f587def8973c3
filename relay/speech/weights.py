"""Fetches a Whisper model as its makers publish it, and converts it once for CTranslate2.

CTranslate2's own converter needs PyTorch, which is gigabytes. All that it does to Whisper is to rename tensors.
"""

import json
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from sidecar.errors import RefusedError

KEPT = ("tokenizer.json", "preprocessor_config.json")
FILES = ("config.json", "generation_config.json", "model.safetensors", *KEPT)
ADVICE = "RELAY_WHISPER_MODEL must name a Whisper model on Hugging Face, such as openai/whisper-small, or its folder."


def prepared(model: str, folder: Path) -> Path:
    if (ready := folder / quote(model, safe="")).is_dir():
        return ready
    draft = folder / "draft"  # renamed when whole, so that a power cut leaves no half of a model
    shutil.rmtree(draft, ignore_errors=True)
    try:
        (converted := draft / "converted").mkdir(parents=True)
        _convert(Path(model) if Path(model).is_dir() else _download(model, draft), converted)
        return converted.rename(ready)
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise RefusedError(f"{model} cannot be loaded ({error}). {ADVICE}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _download(model: str, folder: Path) -> Path:
    try:
        return Path(snapshot_download(model, cache_dir=folder, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        raise RefusedError(f"{model} cannot be downloaded ({type(error).__name__}). {ADVICE}") from error


def _convert(source: Path, target: Path) -> None:
    shape, generation = (json.loads((source / name).read_bytes()) for name in FILES[:2])
    for name in KEPT:
        shutil.copyfile(source / name, target / name)
    spec = WhisperSpec(
        *(shape[f"{half}_{size}"] for half in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    )
    _fill(spec, {name.removeprefix("model."): each for name, each in load_file(source / "model.safetensors").items()})
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(shape["vocab_size"] - len(ids))]  # older files lack them
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__) + timestamps)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


def _fill(spec: Any, tensors: dict[str, Any]) -> None:
    def linear(part: Any, *names: str) -> None:
        """Several are fused into one. Keys have no bias."""
        weights = [tensors[f"{name}.weight"] for name in names]
        biases = [tensors.get(f"{name}.bias", np.zeros(len(weights[0]), weights[0].dtype)) for name in names]
        part.weight, part.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def attention(part: Any, name: str, *groups: str) -> None:
        norm(part.layer_norm, f"{name}_layer_norm")
        for projection, group in zip(part.linear, groups, strict=True):
            linear(projection, *(f"{name}.{each}_proj" for each in group.split()))

    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = tensors["decoder.embed_tokens.weight"]
    for half, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = tensors[f"{half}.embed_positions.weight"]
        norm(stack.layer_norm, f"{half}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{half}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "q k v", "out")
            if half == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "k v", "out")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
