"""Commands that make, list and revoke links."""

from collections.abc import Sequence
from datetime import datetime

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.sharing import REACHES, ROLES, LinkReport, NoPublicAddress
from chatcore.commands.call import Call, Choice, CommandError, Outcome, columns
from chatcore.history.links import Reach, Spent, Terms

_USAGE = f"Usage: /share [{'|'.join(REACHES)}] [{'|'.join(ROLES)}] [repo]"


def share(call: Call) -> Outcome:
    words = call.argument.lower().split()
    reaches = [reach for reach in REACHES if reach in words]
    roles = [role for role in ROLES if role in words]
    if set(words) - {*REACHES, *ROLES, "repo"} or len(reaches) > 1 or len(roles) > 1:
        raise CommandError(_USAGE)
    rest = [word for word in words if word not in REACHES]
    if not reaches:
        live = [*map(_listed, call.core.links()), *map(_downloads, _ended(call.core))]
        question = "Who should be able to open the link? Add local, network or public."
        return _asking("\n\n".join([*live, question]), list(REACHES), rest)

    sharing, role = call.core.sharing, roles[0] if roles else "watch"
    if role == "watch" and "repo" in words:
        raise CommandError("Watchers ask no questions, so they have no use for the repo. Add join.")
    terms = Terms(reaches[0], role, "repo" in words or sharing.opens_repo)
    try:
        link = sharing.share(call.session, terms)
    except NoPublicAddress as error:
        return _asking(f"{error}\nA link for the local network may do instead.", ["network"], rest)
    warning = "" if role == "demo" else sharing.warning(call.session)
    return Outcome("\n".join(filter(None, [warning, _introduced(link)])))


def unshare(call: Call) -> Outcome:
    core = call.core
    for link in _ended(core):
        if call.argument in (link.id, link.url):
            if not call.confirmed:
                question = "That link has ended. Stop its guests' downloads, and erase their work?"
                return Outcome(question, confirm=True)
            core.sharing.erase(link.id)
            return Outcome(f"Erased {link.id}, and its guests' own conversations.")
    links = [link for link in core.links() if call.argument in ("", link.id, link.url)]
    if call.argument and not links:
        raise CommandError(f"There is no live link {call.argument[:40]}. /share lists them.")
    for link in links:
        core.sharing.revoke(link.id)
    lines = [f"Revoked {link.id}, {_summary(link)}. {_spending(link.spent)}." for link in links]
    return Outcome("\n".join([*lines, *map(_downloads, _ended(core))]) or "Nothing is shared.")


def resume_links(core: Core) -> str:
    """Serve the links of earlier runs, for a front end that stays open. Returns what to tell."""
    if not core.has_links:
        return ""
    known = {link.url for link in core.links()}
    core.sharing.resume()
    lines = []
    for link in core.links():
        state = f"Not served yet. {link.problem}" if link.problem else "It is live."
        if link.url not in known:
            state += " This machine's address has changed, so send it again."
        lines += [f"Still shared: {_summary(link)}, until {_time(link.expires)}. {state}", link.url]
    if lines:
        lines.append("/share lists their guests, and /unshare revokes them.")
    return "\n".join([*lines, *map(_downloads, _ended(core))])


def conversation_of_demo(core: Core, reach: str, opens_repo: bool) -> Session | None:
    """Where the latest such demo link was made. Sharing there again gives the same link."""
    for link in reversed(core.links()):
        terms = link.terms
        if (terms.reach, terms.role, terms.opens_repo) == (reach, "demo", opens_repo):
            return core.open(link.conversation)
    return None


def _ended(core: Core) -> list[LinkReport]:
    return core.sharing.ended() if core.has_links else []


def _downloads(link: LinkReport) -> str:
    return (
        f"{link.id} has ended. Until {_time(link.downloads_end)} its address stays open, only for "
        f"{_counted(link.downloaders, 'guest')} to download their own work. "
        f"To close it now: /unshare {link.id}"
    )


def _asking(question: str, reaches: Sequence[Reach], rest: Sequence[str]) -> Outcome:
    choices = tuple(
        Choice(REACHES[reach][0], " ".join(["/share", reach, *rest]), REACHES[reach][1])
        for reach in reaches
    )
    return Outcome(question, choices=choices, must_choose=True)


def _introduced(link: LinkReport) -> str:
    lines = [
        link.url,
        f"{ROLES[link.terms.role][1]}. Reach: {REACHES[link.terms.reach][0].lower()}.",
        *link.notes,
        f"It works whenever Chatcore runs here, until {_time(link.expires)} or /unshare.",
    ]
    if link.terms.role == "watch":
        lines.append(f"To let guests ask too: /share {link.terms.reach} join")
    return "\n".join(lines)


def _listed(link: LinkReport) -> str:
    rows = [
        (f"  {each.name}", f"{'connected' if each.connected else 'left'}; {_spending(each.spent)}")
        for each in link.guests
    ]
    lines = [f"{link.id}, {_summary(link)}. {_spending(link.spent)}.", link.url, link.problem]
    lines += [f"  Its conversation: /open {link.conversation}"]
    return "\n".join(filter(None, [*lines, columns(rows) or "  Nobody has opened it."]))


def _summary(link: LinkReport) -> str:
    about = f' to "{link.title}"' if link.title and link.terms.role != "demo" else ""
    repo = " with the repo open" if link.terms.opens_repo else ""
    return f"a {link.terms.reach} {link.terms.role} link{about}{repo}"


def _spending(spent: Spent) -> str:
    text = f"{_counted(spent.questions, 'question')}, {spent.tokens:,} tokens"
    return f"{text}, ${spent.cost:.4f}" if spent.cost else text


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%a %d %b, %H:%M}"
