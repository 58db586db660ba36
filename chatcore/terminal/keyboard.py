"""The prompt line, its history, and the keys that are pressed while a reply runs."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import Completer
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead, get_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.keys import Keys

from chatcore.children import set_variable
from chatcore.disk import write_atomically
from chatcore.folders import user_folder
from chatcore.terminal.wording import printable

MAX_HISTORY_BYTES = 2_000_000

_ENTRY_START = b"\n# "
_POLL_SECONDS = 0.1


class PrivateHistory(FileHistory):
    """Readable by its owner alone. Past its limit, it keeps the newer half."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path

    def load_history_strings(self) -> list[str]:
        with suppress(OSError):
            if self._path.stat().st_size > MAX_HISTORY_BYTES:
                newer = self._path.read_bytes()[-MAX_HISTORY_BYTES // 2 :]
                write_atomically(self._path, b"".join(newer.partition(_ENTRY_START)[1:]))
            return list(super().load_history_strings())
        return []

    def store_string(self, string: str) -> None:
        # A key may follow this command.
        if string.lstrip().lower().startswith("/connect"):
            return
        # A full disk must not swallow the line. The store reports it when the line is sent.
        with suppress(OSError):
            self._path.touch(mode=0o600)
            super().store_string(string)


class Keyboard:
    def __init__(self, completer: Completer, unfold: Callable[[], None]) -> None:
        # Nothing here needs the cursor's position, and some terminals never answer the question.
        set_variable("PROMPT_TOOLKIT_NO_CPR", "1")
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))

        @keys.add("c-o")
        async def _(event: object) -> None:
            await run_in_terminal(unfold)

        self._prompt: PromptSession[str] = PromptSession(
            history=PrivateHistory(user_folder("data") / "input-history"),
            completer=completer,
            complete_in_thread=True,
            key_bindings=keys,
            enable_suspend=True,
            reserve_space_for_menu=5,
        )

    def read(
        self, label: Callable[[], str], draft: str, news: Callable[[], Callable[[], None] | None]
    ) -> str:
        """One message. Meanwhile, whatever `news` returns is called to print above the prompt.

        Raises KeyboardInterrupt for Ctrl+C, and EOFError for Ctrl+D.
        """
        app = self._prompt.app

        async def watch() -> None:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                if show := news():
                    await run_in_terminal(show)

        def start() -> None:
            app.create_background_task(watch())

        return self._prompt.prompt(lambda: [("bold", label())], default=draft, pre_run=start)

    def confirm(self, question: str) -> bool:
        with suppress(KeyboardInterrupt, EOFError):
            answer = PromptSession[str]().prompt(f"{printable(question)} [y/N] ")
            return answer.strip().lower() in ("y", "yes")
        return False

    def answer(self, label: str) -> str | None:
        """A line that is typed after the question shows. None for Ctrl+C or Ctrl+D.

        Keys that were typed ahead are no answer to it, and go on waiting for the next prompt.
        """
        source = self._prompt.app.input
        ahead = [*get_typeahead(source), *source.read_keys()]
        try:
            return PromptSession[str]().prompt([("bold", label)])
        except (KeyboardInterrupt, EOFError):
            return None
        finally:
            store_typeahead(source, ahead)
            self._prompt.app.output.enable_bracketed_paste()

    def secret(self, question: str) -> str:
        """Asked for unseen, and kept out of the history. Empty if the user backs out."""
        with suppress(KeyboardInterrupt, EOFError):
            return PromptSession[str](is_password=True).prompt(f"{printable(question)} ").strip()
        return ""

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep keys from being echoed into a reply, and a paste from falling apart."""
        app = self._prompt.app
        with app.input.raw_mode():
            app.output.enable_bracketed_paste()
            app.output.flush()
            try:
                yield
            finally:
                app.output.disable_bracketed_paste()
                app.output.flush()

    def wants_stop(self) -> bool:
        """Whether Ctrl+C was pressed. Other keys wait for the next prompt."""
        source, stop = self._prompt.app.input, False
        for press in source.read_keys():
            if press.key == Keys.ControlC:
                stop = True
                clear_typeahead(source)
            else:
                store_typeahead(source, [press])
        return stop
