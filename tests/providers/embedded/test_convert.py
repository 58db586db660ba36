import json
from concurrent.futures import ThreadPoolExecutor

import gguf
import httpx
import numpy as np
import pytest

from chatcore.errors import FileError
from chatcore.providers.embedded.convert import Recipe, convert_once

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


@pytest.fixture
def sources(tmp_path):
    """A network of one tensor, with two heads of 16 rows. Each row holds its own number."""
    rows = np.repeat(np.arange(32, dtype="<f4"), 32)
    data = (rows.view("<u4") >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    index = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    config = {"hidden_size": 32, "num_attention_heads": 2, "rope_theta": 1e4, "rms_norm_eps": 1e-5}
    ones = "num_hidden_layers num_key_value_heads intermediate_size max_position_embeddings"
    config |= dict.fromkeys([*ones.split(), "vocab_size"], 1)
    config |= {"bos_token_id": 0, "eos_token_id": 0, "model_type": "llama"}
    tokenizer = {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []}
    contents = [json.dumps(value).encode() for value in (config, tokenizer, {"chat_template": "x"})]
    contents.append(len(index).to_bytes(8, "little") + index + data)
    for name, content in zip(SOURCE_FILES, contents, strict=True):
        (tmp_path / name).write_bytes(content)
    return {name: tmp_path / name for name in SOURCE_FILES}


def test_two_at_once_convert_once_and_pair_the_rotary_rows(sources, tmp_path):
    target, reports = tmp_path / "out" / "model.gguf", []
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda _: convert_once(Recipe(sources, "Q8_0"), target, reports.append), range(2)
            )
        )
    [tensor] = gguf.GGUFReader(target).tensors
    order = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()
    assert reports == [1] and tensor.name == "blk.0.attn_q.weight"
    assert order[:4] == [0, 8, 1, 9] and order[14:18] == [7, 15, 16, 24]


def test_an_interrupted_conversion_leaves_no_model(sources, tmp_path):
    def interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_once(Recipe(sources, "Q8_0"), tmp_path / "out" / "model.gguf", interrupt)
    assert {path.suffix for path in (tmp_path / "out").iterdir()} <= {".lock"}


@pytest.mark.parametrize("name", SOURCE_FILES)
def test_a_cut_off_download_names_the_cause(sources, tmp_path, name):
    sources[name].write_bytes(sources[name].read_bytes()[:-2])
    with pytest.raises(FileError, match="damaged"):
        convert_once(Recipe(sources, "Q8_0"), tmp_path / "model.gguf", print)
    assert not (tmp_path / "model.gguf").exists()


def test_the_converted_model_knows_the_capital_of_france(llama_server):
    body = {"prompt": "The capital of France is", "max_tokens": 2, "temperature": 0}
    answer = httpx.post(f"{llama_server}/completions", json=body, timeout=120, trust_env=False)
    assert "Paris" in answer.json()["choices"][0]["text"]
