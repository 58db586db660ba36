"""A real speech model, and speech for it to hear.

whisper_folder      openai/whisper-tiny for faster-whisper, converted once into the user's cache
speak(text, path)   write a WAV file with espeak-ng
"""

import json
import shutil
import subprocess

import platformdirs
import pytest

REPO = "openai/whisper-tiny"
SECONDS_PER_TIMESTAMP = 0.02


class Checkpoint:
    """Copies the weights under one name of a Transformers checkpoint into CTranslate2's layers."""

    def __init__(self, tensors, prefix):
        self._tensors = tensors
        self._prefix = prefix

    def __truediv__(self, name):
        return Checkpoint(self._tensors, f"{self._prefix}.{name}")

    @property
    def weight(self):
        return self._tensors[f"{self._prefix}.weight"]

    @property
    def bias(self):
        """Whisper's key projections have none."""
        import numpy as np

        zeros = np.zeros(len(self.weight), self.weight.dtype)
        return self._tensors.get(f"{self._prefix}.bias", zeros)

    def into_norm(self, norm):
        norm.gamma, norm.beta = self.weight, self.bias

    def into_dense(self, dense, *names):
        """CTranslate2 fuses projections that read the same input into one matrix."""
        import numpy as np

        parts = [self / name for name in names]
        dense.weight = np.vstack([part.weight for part in parts])
        dense.bias = np.hstack([part.bias for part in parts])


def _copy_attention(layer, name, target, fused):
    (layer / f"{name}_layer_norm").into_norm(target.layer_norm)
    for dense, names in zip(target.linear, [*fused, ["out_proj"]], strict=True):
        (layer / name).into_dense(dense, *names)


def _copy_stack(source, target):
    target.position_encodings.encodings = (source / "embed_positions").weight
    (source / "layer_norm").into_norm(target.layer_norm)
    for number, block in enumerate(target.layer):
        layer = source / "layers" / number
        _copy_attention(layer, "self_attn", block.self_attention, [["q_proj", "k_proj", "v_proj"]])
        if hasattr(block, "attention"):
            fused = [["q_proj"], ["k_proj", "v_proj"]]
            _copy_attention(layer, "encoder_attn", block.attention, fused)
        (layer / "final_layer_norm").into_norm(block.ffn.layer_norm)
        layer.into_dense(block.ffn.linear_0, "fc1")
        layer.into_dense(block.ffn.linear_1, "fc2")


def _vocabulary(tokenizer, size):
    """Every token in the order of its id. Ids that the file leaves out are timestamps."""
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    timestamps = [f"<|{step * SECONDS_PER_TIMESTAMP:.2f}|>" for step in range(size - len(ids))]
    return [*sorted(ids, key=ids.__getitem__), *timestamps]


def convert(repo, folder):
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    from chatcore.hub import download

    shape, generation, tokenizer = (
        json.loads(download(repo, f"{name}.json").read_bytes())
        for name in ("config", "generation_config", "tokenizer")
    )
    model = Checkpoint(load_file(download(repo, "model.safetensors")), "model")
    sizes = ("encoder_layers", "encoder_attention_heads")
    sizes += ("decoder_layers", "decoder_attention_heads")
    spec = WhisperSpec(*(shape[name] for name in sizes))
    _copy_stack(model / "encoder", spec.encoder)
    _copy_stack(model / "decoder", spec.decoder)
    for name in ("conv1", "conv2"):
        (model / "encoder").into_dense(getattr(spec.encoder, name), name)
    spec.decoder.embeddings.weight = (model / "decoder" / "embed_tokens").weight
    spec.decoder.projection.weight = spec.decoder.embeddings.weight
    spec.register_vocabulary(_vocabulary(tokenizer, shape["vocab_size"]))
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.validate()
    spec.optimize("int8")
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    shutil.copyfile(download(repo, "tokenizer.json"), folder / "tokenizer.json")


@pytest.fixture(scope="session")
def whisper_folder():
    from chatcore.hub import HubError

    pytest.importorskip("faster_whisper")
    folder = platformdirs.user_cache_path("chatcore-tests", appauthor=False) / "whisper-tiny"
    # The tokenizer is written last, so an interrupted conversion is done again.
    if not (folder / "tokenizer.json").exists():
        try:
            convert(REPO, folder)
        except HubError as error:
            pytest.skip(str(error))
    return folder


def speak(text, path):
    program = shutil.which("espeak-ng") or pytest.skip("espeak-ng is not on PATH")
    subprocess.run([program, "-v", "en-us", "-s", "140", "-w", path, text], check=True)
    return path
