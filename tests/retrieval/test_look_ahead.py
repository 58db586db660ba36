from contextlib import closing

from chatcore.retrieval import Need, Retriever
from chatcore.workspace.files import Workspace


def test_a_look_ahead_serves_one_question_and_the_next_sees_new_files(repo):
    def found(text):
        gathered = retriever.gather(Need(text=text, subject_tokens=500, extra_tokens=500))
        return [snippet.path for snippet in gathered.ranked]

    repo.commit({"cart.py": "def cart_total(items):\n    return sum(items)\n"})
    with closing(Retriever(Workspace(repo.root))) as retriever:
        retriever.look_ahead()
        assert found("where is cart_total?") == ["cart.py"]
        repo.write({"tax.py": "def tax_rate():\n    return 0.2\n"})
        assert found("where is tax_rate?") == ["tax.py"]
