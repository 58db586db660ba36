"""The tools that a turn may use."""

from collections.abc import Sequence

from chatcore.chat.ask import Ask
from chatcore.chat.services import Services
from chatcore.history.messages import Message
from chatcore.tools.git import git_actions
from chatcore.tools.reading import reading_actions
from chatcore.tools.registry import Action


def actions_for(services: Services, ask: Ask, earlier: Sequence[Message]) -> list[Action]:
    repo = services.repo
    # A guest gets none: git's log and diff hold more than the owner opened to them.
    if repo is None or not ask.rights.is_owner:
        return []
    attachments = [each for message in (*earlier, ask.question) for each in message.attachments]
    actions = reading_actions(repo.workspace, repo.retriever, attachments)
    return [*actions, *git_actions(repo.workspace)]
