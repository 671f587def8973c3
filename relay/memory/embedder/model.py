"""A sentence embedding model in ONNX, from a folder or from Hugging Face."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sidecar.errors import RefusedError

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
TOKENIZER, TOKENS = "tokenizer.json", 256
UNKNOWN, FIRST_IDEOGRAPH = ("[UNK]", "<unk>"), "\u3400"
ADVICE = (
    "RELAY_EMBEDDING_MODEL must name a model on Hugging Face that has ONNX weights, such as Xenova/all-MiniLM-L6-v2, "
    f"or a folder with {TOKENIZER} and model.onnx, or be `off`."
)


class Model:
    def __init__(self, name: str, downloads: Path) -> None:
        folder = Path(name) if Path(name).is_absolute() or Path(name).is_dir() else _downloaded(name, downloads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # the other cores are for the chats
        try:
            weights = next((folder / each for each in WEIGHTS if (folder / each).is_file()), folder / WEIGHTS[-1])
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(TOKENS)
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.embed("Does it run?")
        except Exception as error:  # both libraries raise bare exceptions
            raise RefusedError(f"{name} cannot be loaded ({type(error).__name__}). {ADVICE}") from error

    def embed(self, text: str) -> NDArray[np.float32]:
        """One text at a time: a quantised model's answer depends on the rest of its batch."""
        tokens = self._tokenizer.encode(text)
        offered = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        output = self._session.run(None, {name: np.array([offered[name]], np.int64) for name in self._inputs})[0][0]
        return np.asarray(np.atleast_2d(output).mean(axis=0), np.float32)

    def reads(self, text: str) -> bool:
        """To a model that lacks a script, or spells it out letter by letter, all texts in it look alike."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        words = [
            token
            for token, (start, end) in zip(tokens.tokens, tokens.offsets, strict=True)
            if any(map(str.isalpha, text[start:end]))
        ]
        unknown = sum(token in UNKNOWN for token in words)
        letters = sum(len(bare := token.lstrip("#▁")) == 1 and bare < FIRST_IDEOGRAPH for token in words)
        return unknown <= len(words) / 5 and unknown + letters <= len(words) * 2 / 3


def _downloaded(name: str, downloads: Path) -> Path:
    if (ready := downloads / quote(name, safe="")).is_dir():
        return ready
    from huggingface_hub import snapshot_download

    draft = downloads / "draft"  # renamed when whole, so that a power cut leaves no half of a model
    shutil.rmtree(draft, ignore_errors=True)
    try:
        for weights in WEIGHTS:
            snapshot_download(name, local_dir=draft, allow_patterns=[TOKENIZER, weights, f"{weights}_data"])
            if (draft / weights).is_file():
                _flush(draft)
                return draft.rename(ready)
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        raise RefusedError(f"{name} cannot be downloaded ({type(error).__name__}). {ADVICE}") from error
    raise RefusedError(f"No ONNX weights of {name} could be downloaded. {ADVICE}")


def _flush(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
