"""The process that runs MiniLM: `python -m chatcore.search.embedder MODEL TOKENIZER NICENESS`.

Each line on stdin is a JSON list of texts, and is answered with one signed byte for each dimension
of each text's vector. The process ends when stdin closes.
"""

import json
import os
import sys

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from chatcore.search.embeddings import SCALE

_MAX_TOKENS = 128


def serve(model_path: str, tokenizer_path: str, niceness: str) -> None:
    if sys.platform != "win32":
        os.nice(int(niceness))
    tokenizer = Tokenizer.from_file(tokenizer_path)
    tokenizer.enable_truncation(_MAX_TOKENS)
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model_path, options)
    for line in sys.stdin.buffer:
        # One text a run: quantisation spans the batch, so a text's vector would depend on the rest.
        for text in json.loads(line):
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vector = session.run(None, inputs)[0][0].mean(axis=0)
            scaled = np.rint(vector / np.linalg.norm(vector) * SCALE).clip(-127, 127)
            sys.stdout.buffer.write(scaled.astype(np.int8).tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
