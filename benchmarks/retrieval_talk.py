"""Does a message get code when it should, and keep the subject when it should?

python -m benchmarks.retrieval_talk CORPORA
"""

import argparse
import os
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.retrieval import print_table
from chatcore.retrieval import Gathered, Need, Retriever
from chatcore.workspace.files import Workspace

MESSAGES = Path(__file__).with_name("data") / "messages.toml"
HALF_THE_ROOM = 3500


def outcomes(retriever: Retriever, corpus: str, messages: dict) -> Iterator[tuple[str, bool]]:
    """For each message, what should happen to it and whether that did."""

    def ask(text: str, earlier: str = "") -> Gathered:
        subject = tuple(snippet.source for snippet in ask(earlier).subject) if earlier else ()
        rooms = {"subject_tokens": HALF_THE_ROOM, "extra_tokens": HALF_THE_ROOM}
        return retriever.gather(Need(text=text, subject=subject, earlier=earlier, **rooms))

    for text in messages["about"][corpus]:
        yield "A question about the repo gets code", bool(ask(text).ranked)
    for text in messages["general"]:
        yield "Small talk or a general question gets none", not ask(text).ranked
    for talk in (talk for talk in messages["conversations"] if talk["corpus"] == corpus):
        first = talk["first"]
        subject = ask(first).subject
        for text in messages["general"]:
            yield "The same, in the middle of a subject", not ask(text, first).ranked
        for text in talk["same"]:
            yield "A follow-up keeps the subject", ask(text, first).subject == subject
        for text in talk["new"]:
            yield "A new subject replaces it", ask(text, first).subject not in (subject, ())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    messages = tomllib.loads(MESSAGES.read_text("utf-8"))
    marks = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CHATCORE_HOME"] = home
        for corpus in messages["about"]:
            with closing(Retriever(Workspace(corpora / corpus))) as retriever:
                for label, is_right in outcomes(retriever, corpus, messages):
                    marks[label].append(is_right)
    rows = [[label, str(len(got)), f"{sum(got) / len(got):.0%}"] for label, got in marks.items()]
    print_table(["Expected", "Cases", "Right"], rows)


if __name__ == "__main__":
    main()
