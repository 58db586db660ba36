"""The owner's page, from start to exit."""

import signal
import threading
import webbrowser
from contextlib import suppress
from dataclasses import dataclass

from chatcore.chat.actor import OWNER
from chatcore.chat.core import Core, core_of
from chatcore.chat.session import Session
from chatcore.commands import submit
from chatcore.commands.sharing import resume_links
from chatcore.errors import ChatcoreError
from chatcore.web.actions import ALL_ACTIONS
from chatcore.web.assets import Extension
from chatcore.web.gate import OwnerAdmission
from chatcore.web.page import Page
from chatcore.web.server import Server, listen
from chatcore.web.sharing.dialog import SHARE_ACTIONS, SHARE_EXTENSION
from chatcore.web.viewer import Viewer
from chatcore.web.voice import Voice

DEFAULT_PORT = 7860

_SIGNAL_POLL_SECONDS = 0.5


@dataclass(eq=False, kw_only=True)
class Owner(Viewer):
    asked_for: Session | None = None
    """The conversation that the command line resumed or began."""

    def first_session(self, core: Core) -> Session:
        return (self.asked_for and core.open(self.asked_for.id)) or core.new()


def serve(
    core: Core,
    session: Session,
    *,
    message: str | None,
    port: int | None,
    open_browser: bool,
    voice: bool,
    demo: str | None = None,
) -> None:
    """Serve the page until /exit, Ctrl+C or SIGTERM. `demo` is the command for --share."""
    microphone = Voice(core.settings.voice_model)
    actions = {**ALL_ACTIONS, **SHARE_ACTIONS, **microphone.actions}
    extensions: list[Extension] = [SHARE_EXTENSION, microphone.extension]
    owner = Owner(OWNER, actions, asked_for=session if session.header or demo else None)
    admission = OwnerAdmission(owner)
    ended = threading.Event()
    with listen("127.0.0.1", DEFAULT_PORT if port is None else port) as listener:
        # The browser starts while Gradio loads, and its request waits on the open port.
        link = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={admission.token}"
        print(f"Chatcore is at {link}", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        page = Page(core, admission, actions, extensions, on_exit=ended.set, for_owner=True)
        if message:
            owner.asked_for = _ask_first(session, message)
        if still_shared := resume_links(core):
            core.notices.append(still_shared)
        server = Server(page.app, listener)
        try:
            core.start_background()
            if voice:
                microphone.preload()
            if demo:
                print(submit(session, demo).as_text(), flush=True)
            if still_shared:
                print(still_shared, flush=True)
            _wait(ended)
        finally:
            server.stop()


def _ask_first(session: Session, message: str) -> Session:
    """Send the command line's message. Whatever comes of it, the page shows."""
    notices = core_of(session).notices
    started = threading.Event()
    try:
        outcome = submit(session, message, listener=lambda event: started.set())
        if turn := outcome.turn:
            turn.future.add_done_callback(lambda future: started.set())
            started.wait()
            if turn.future.done():
                turn.future.result()
    except ChatcoreError as error:
        notices.append(str(error))
        return session
    notices += filter(None, [outcome.as_text()])
    return outcome.session or session


def _wait(ended: threading.Event) -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        # On Windows, Ctrl+C cannot break into a wait that has no timeout.
        while not ended.wait(_SIGNAL_POLL_SECONDS):
            pass
