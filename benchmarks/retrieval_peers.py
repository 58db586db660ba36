"""One rival's ranking of one project, run by benchmarks/retrieval.py in the rival's environment.

Reads a job as JSON on stdin. Prints the seconds of indexing and, for each query, the seconds
and the ranked [path, first line, last line]. Lines are 0 where a tool ranks whole files.
"""

import contextlib
import json
import re
import sys
import time
from pathlib import Path

CODE = {
    ".py",
    ".js",
    ".jsx",
    ".ts",
    ".tsx",
    ".go",
    ".rs",
    ".java",
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".rb",
}
CHUNKS = 20
"""About as many of semble's chunks as fill a prompt."""


def code_files(root):
    return sorted(path for path in root.rglob("*") if path.suffix in CODE and path.is_file())


def bm25s_over_files():
    import bm25s
    import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}

    def index(root, cache):
        files = code_files(root)
        names = [file.relative_to(root).as_posix() for file in files]
        texts = [f"{n}\n{f.read_text(errors='replace')}" for n, f in zip(names, files, strict=True)]
        model = bm25s.BM25()
        model.index(bm25s.tokenize(texts, **options), show_progress=False)

        def search(query):
            words = bm25s.tokenize([query], **options)
            found, _ = model.retrieve(words, k=min(10, len(names)), show_progress=False)
            return [(names[number], 0, 0) for number in found[0]]

        return search

    return "bm25s", index


class NoModel:
    """Stands in for semble's embedding model. It costs nothing, which flatters semble's times."""

    dim = 256

    def encode(self, texts, **options):
        import numpy

        return numpy.ones((len(texts), self.dim), dtype="float32")


def semble_chunks():
    from semble.index import index as module

    label, alpha = "semble", None
    try:
        module.load_model()
    except Exception:
        label, alpha = "semble, without its model", 0.0
        module.load_model = lambda path=None: (NoModel(), "none")

    def index(root, cache):
        built = module.SembleIndex.from_path(root)

        def search(query):
            chunks = [hit.chunk for hit in built.search(query, top_k=CHUNKS, alpha=alpha)]
            return [(Path(c.file_path).as_posix(), c.start_line, c.end_line) for c in chunks]

        return search

    return label, index


def aider_repo_map():
    from aider.io import InputOutput
    from aider.repomap import RepoMap

    def index(root, cache):
        RepoMap.TAGS_CACHE_DIR = str(cache / "tags")
        repo_map = RepoMap(
            root=str(root), io=InputOutput(pretty=False, yes=True, fancy_input=False)
        )
        files = {file.relative_to(root).as_posix(): str(file) for file in code_files(root)}
        for name, file in files.items():
            repo_map.get_tags(file, name)

        def search(query):
            # As aider's Coder does: every word is an identifier, and may be a file's stem.
            words = set(re.split(r"\W+", query))
            stems = {word.lower() for word in words if len(word) >= 5}
            named = {name for name in files if name in query or Path(name).stem.lower() in stems}
            tags = repo_map.get_ranked_tags([], list(files.values()), named, words)
            return [(name, 0, 0) for name in dict.fromkeys(tag[0] for tag in tags)][:10]

        return search

    return "aider's RepoMap", index


PEERS = {"bm25s": bm25s_over_files, "semble": semble_chunks, "aider": aider_repo_map}


def run(job):
    label, index = PEERS[job["peer"]]()
    projects = {}
    for root, queries in job["queries"].items():
        cache = Path(job["cache"], job["peer"], Path(root).name)
        began = time.perf_counter()
        search = index(Path(root), cache)
        search(job["first"])
        projects[root] = {"index": time.perf_counter() - began, "answers": []}
        for query in queries:
            began = time.perf_counter()
            found = search(query)
            projects[root]["answers"].append((time.perf_counter() - began, found))
    return {"label": label, "projects": projects}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = run(json.load(sys.stdin))
    json.dump(result, sys.stdout)
