"""A known model's published weights as a GGUF file, for hubs that serve no ready-made one."""

import json
import os
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from filelock import FileLock
from msgspec import Struct
from numpy.typing import NDArray

from chatcore.errors import FileError
from chatcore.hub import OnProgress

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
CHAT_CONFIG = "tokenizer_config.json"

_Q8 = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 4096
_WORD_SPLITTERS = {"llama": "smollm", "smollm3": "smaug-bpe", "granite": "refact"}
"""By architecture, llama.cpp's name for the way in which text is split before it is tokenized."""


class Recipe(Struct, frozen=True):
    sources: dict[str, Path]
    """By their names in the repo: the three JSON files, and the safetensors."""
    quant: str
    template: str = ""
    """In place of the published chat template."""


class _Weight(Struct, frozen=True):
    name: str
    """As llama.cpp knows it."""
    bits: NDArray[np.uint16]
    """bfloat16, which numpy lacks: the upper half of each float32."""


def convert_once(recipe: Recipe, target: Path, on_progress: OnProgress) -> None:
    """Write `target` unless it exists. Safe to interrupt, and to run in two processes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        # One name for the draft, so that what a killed run left behind is overwritten.
        draft = target.with_suffix(".draft")
        try:
            _write(recipe, draft, on_progress)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        except (KeyError, TypeError, ValueError) as error:
            folder = recipe.sources[CONFIG].parent
            raise FileError(
                f"The model in {folder} is damaged ({error}). "
                "Delete that folder to download it again."
            ) from error
        finally:
            draft.unlink(missing_ok=True)


def _write(recipe: Recipe, draft: Path, on_progress: OnProgress) -> None:
    config, tokenizer, chat = (
        json.loads(recipe.sources[name].read_bytes()) for name in (CONFIG, TOKENIZER, CHAT_CONFIG)
    )
    shards = [path for name, path in recipe.sources.items() if name.endswith(".safetensors")]
    weights = [w for shard in shards for w in _map_weights(shard, config["num_hidden_layers"])]
    writer = gguf.GGUFWriter(draft, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{recipe.quant}"])
    _describe_network(writer, config)
    _describe_vocabulary(writer, config, tokenizer)
    writer.add_chat_template(recipe.template or chat["chat_template"])
    kinds = [_kind(weight, recipe.quant) for weight in weights]
    # Sizes go first, so that only one tensor at a time need be in memory.
    for weight, kind in zip(weights, kinds, strict=True):
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = weight.bits.size // block * block_bytes
        writer.add_tensor_info(weight.name, weight.bits.shape, np.dtype("f4"), size, kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (weight, kind) in enumerate(zip(weights, kinds, strict=True), 1):
            writer.write_tensor_data(_converted(weight, kind, _head_size(config)))
            on_progress(done / len(weights))
    finally:
        writer.close()


def _kind(weight: _Weight, quant: str) -> gguf.GGMLQuantizationType:
    if weight.bits.ndim == 1:
        return gguf.GGMLQuantizationType.F32
    # The embeddings also score the next token, and rounding does most harm there.
    return _Q8 if weight.name.startswith("token_embd") else gguf.GGMLQuantizationType[quant]


def _map_weights(path: Path, layers: int) -> list[_Weight]:
    """A safetensors file is the length of a JSON index, that index, then the raw tensors."""
    content = np.memmap(path, mode="r")
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    index = json.loads(content[8:data_start].tobytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    weights = []
    for key in sorted(index.keys() - {"__metadata__"}):
        entry, name = index[key], names.get_name(key.removesuffix(".weight"))
        if name is None or entry["dtype"] != "BF16":
            raise ValueError(f"unexpected tensor {key}")
        first, last = (data_start + offset for offset in entry["data_offsets"])
        bits = np.frombuffer(content[first:last], "<u2").reshape(entry["shape"])
        weights.append(_Weight(f"{name}.weight", bits))
    return weights


def _converted(weight: _Weight, kind: gguf.GGMLQuantizationType, head_size: int) -> NDArray[Any]:
    bits = weight.bits
    if weight.name.endswith(("attn_q.weight", "attn_k.weight")):
        # Rotary embedding pairs a head's rows i and i + half there, but neighbours in llama.cpp.
        within_head = np.arange(head_size).reshape(2, -1).T.ravel()
        heads = np.arange(0, len(bits), head_size)
        bits = bits[np.add.outer(heads, within_head).ravel()]
    batches = (bits[at : at + _ROWS_AT_ONCE] for at in range(0, len(bits), _ROWS_AT_ONCE))
    floats = (np.left_shift(batch, 16, dtype=np.uint32).view(np.float32) for batch in batches)
    return np.concatenate([gguf.quantize(values, kind) for values in floats])


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * config["vocab_size"]
    for added in tokenizer["added_tokens"]:
        by_id[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType["CONTROL" if added["special"] else "USER_DEFINED"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_WORD_SPLITTERS[config["model_type"]])
    writer.add_token_list([by_id[number] for number in range(config["vocab_size"])])
    writer.add_token_types(kinds)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
