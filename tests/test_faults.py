"""A short run of the fault drills in benchmarks/faults.py, which assert that nothing is lost."""

import os

import pytest

from benchmarks import faults


@pytest.fixture(autouse=True)
def environment_restored(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", os.environ["OLLAMA_HOST"])


@pytest.mark.parametrize("kind", faults.KINDS)
def test_a_killed_process_loses_nothing(kind):
    faults.kill_once(kind, delay=0.3)  # Asserts on the store, the saved file and the repo.


def test_two_servers_and_a_terminal_share_one_conversation(capsys):
    faults.crowd(3)
    assert "9 turns on one branch" in capsys.readouterr().out
