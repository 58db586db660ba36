"""Makes chatcore/search/glossary.txt.gz, which gives words of other languages their English.

    python -m benchmarks.glossary

Each word that the multilingual MiniLM's tokenizer knows is embedded, and paired with the nearest of
the common English words. It downloads 480 MB and takes a few minutes.
"""

import gzip
import re
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from chatcore.hub import download
from chatcore.search.glossary import GLOSSARY_FILE
from chatcore.search.words import STOP_WORDS, fold, stem, words

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
EVERYDAY_WORDS = 8000
LEAST_COSINE = 0.75
SENTENCE = re.compile(r"\b(?:[a-z]+,? ){5,}")
LEAST_COSINE_OF_A_SIGN = 0.9
MOST_WORDS_FOR_ONE = 150
WORD = re.compile(
    r"▁([a-zà-žа-яё]{4,}|[가-힣]{2,})|▁?([一-鿿]{2,4}|[一-鿿]|[ァ-ー]{3,})", re.IGNORECASE
)
LAYERS = HEADS = 12
KINDS = ("word", "position", "token_type")


class Encoder:
    """The model, a small BERT, in numpy: PyTorch would be a large install for one run."""

    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(str(download(MODEL, "tokenizer.json")))
        self.tokenizer.no_padding()
        self._weights = load_file(download(MODEL, "model.safetensors"))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors. Texts of one length run together, so that none needs padding."""
        ids = [self.tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)
        for number, each in enumerate(ids):
            by_length[len(each)].append(number)
        vectors = np.zeros((len(texts), 384), np.float32)
        for length, numbers in by_length.items():
            for at in range(0, len(numbers), step := 1 + 768 // length):
                some = numbers[at : at + step]
                vectors[some] = self._run(np.array([ids[number] for number in some]))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _run(self, ids: np.ndarray) -> np.ndarray:
        table = {kind: self._weights[f"embeddings.{kind}_embeddings.weight"] for kind in KINDS}
        x = table["word"][ids] + table["position"][: ids.shape[1]] + table["token_type"][0]
        x = self._normed(x.reshape(ids.size, -1), "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            query, key, value = (
                self._linear(x, f"{layer}.attention.self.{name}")
                .reshape(*ids.shape, HEADS, -1)
                .swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
            odds = np.exp(scores - scores.max(-1, keepdims=True))
            heard = (odds / odds.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
            part = f"{layer}.attention.output"
            x = self._normed(x + self._linear(heard, f"{part}.dense"), part)
            wide = self._linear(x, f"{layer}.intermediate.dense")
            wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))
            x = self._normed(x + self._linear(wide, f"{layer}.output.dense"), f"{layer}.output")
        return x.reshape(*ids.shape, -1).mean(axis=1)

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normed(self, x: np.ndarray, name: str) -> np.ndarray:
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return x * scale + shift


def english_words(known: Sequence[str]) -> list[str]:
    """Those of the `known` words that programmers write in comments, and the everyday ones."""
    library, said = Path(sysconfig.get_path("stdlib")), Counter[str]()
    for file in sorted(file for file in library.rglob("*.py") if "site-packages" not in file.parts):
        prose = " ".join(SENTENCE.findall(file.read_text("utf-8", "ignore")))
        said.update(sorted({*words(prose)}))
    is_known = frozenset(known).__contains__
    in_comments = [word for word, count in said.most_common() if count > 3 and is_known(word)]
    in_turn = zip_longest(in_comments, known[:EVERYDAY_WORDS], fillvalue="")
    return [w for w in dict.fromkeys(chain(*in_turn)) if len(w) > 2 or w in STOP_WORDS]


def foreign_words(encoder: Encoder, english: Iterable[str]) -> list[str]:
    """One spelling of each, the commonest."""
    vocabulary, stems, found = encoder.tokenizer.get_vocab(), set(map(stem, english)), {}
    for piece in sorted(vocabulary, key=vocabulary.__getitem__):
        if match := WORD.fullmatch(piece):
            word = match[1] or match[2]
            if stem(fold(word)) not in stems:
                found.setdefault(fold(word), word)
    return list(found.values())


def lines_of(foreign: list[str], english: list[str], near: np.ndarray, to: np.ndarray) -> list[str]:
    """A word that says nothing, such as an article, is given as "the"."""
    # The model puts some words near everything. A word loses by how near its nearest are.
    crowding = np.sort(to @ near[::10].T, axis=1)[:, -10:].mean(axis=1)
    rarity = np.log(np.arange(len(english)) + 100)
    found = {}
    for word, vector in zip(foreign, near, strict=True):
        cosines = to @ vector
        merits = cosines - crowding / 3 - rarity / 50
        best = np.argsort(-merits)[:3]
        if any(english[number] in STOP_WORDS for number in (*best, cosines.argmax())):
            found[fold(word)] = "the"
        elif cosines[best[0]] >= (LEAST_COSINE if len(word) > 1 else LEAST_COSINE_OF_A_SIGN):
            found[fold(word)] = english[best[0]]
    uses = Counter(found.values())
    return sorted(
        f"{a} {b}" for a, b in found.items() if b == "the" or uses[b] <= MOST_WORDS_FOR_ONE
    )


def main() -> None:
    by_frequency = Tokenizer.from_file(str(download(ENGLISH_MODEL, "tokenizer.json"))).get_vocab()
    known = [w for w in sorted(by_frequency, key=by_frequency.get) if w.isascii() and w.isalpha()]
    encoder, english = Encoder(), english_words(known)
    foreign = foreign_words(encoder, known)
    lines = lines_of(foreign, english, encoder.embed(foreign), encoder.embed(english))
    # An English word stands alone, so that it is not taken for a foreign one that starts like it.
    lines = sorted([*lines, *(word for word in known if len(word) > 2)])
    GLOSSARY_FILE.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    print(f"Wrote {len(lines):,} words to {GLOSSARY_FILE}")


if __name__ == "__main__":
    main()
