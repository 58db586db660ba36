"""Commands that make, list and revoke links."""

from collections.abc import Sequence

from chatcore.chat.sharing import REACHES, ROLES, LinkReport, NoPublicAddress, Reach, Spent, Terms
from chatcore.commands.call import Call, Choice, CommandError, Outcome, columns

_USAGE = f"Usage: /share [{'|'.join(REACHES)}] [{'|'.join(ROLES)}] [repo]"


def share(call: Call) -> Outcome:
    words = call.argument.lower().split()
    reaches = [reach for reach in REACHES if reach in words]
    roles = [role for role in ROLES if role in words]
    if set(words) - {*REACHES, *ROLES, "repo"} or len(reaches) > 1 or len(roles) > 1:
        raise CommandError(_USAGE)
    rest = [word for word in words if word not in REACHES]
    if not reaches:
        live = [_listed(link) for link in call.core.links()]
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
    links = [link for link in call.core.links() if call.argument in ("", link.id, link.url)]
    if call.argument and not links:
        raise CommandError(f"There is no live link {call.argument[:40]}. /share lists them.")
    for link in links:
        call.core.sharing.revoke(link.id)
    lines = [f"Revoked {link.id}, {_summary(link)}. {_spending(link.spent)}." for link in links]
    return Outcome("\n".join(lines) or "Nothing is shared.")


def _asking(question: str, reaches: Sequence[Reach], rest: Sequence[str]) -> Outcome:
    choices = tuple(
        Choice(REACHES[reach][0], " ".join(["/share", reach, *rest]), REACHES[reach][1])
        for reach in reaches
    )
    return Outcome(question, choices=choices, must_choose=True)


def _introduced(link: LinkReport) -> str:
    until = f"{link.expires.astimezone():%a %d %b, %H:%M}"
    lines = [
        link.url,
        f"{ROLES[link.terms.role][1]}. Reach: {REACHES[link.terms.reach][0].lower()}.",
        *link.notes,
        f"It ends on {until}, with /unshare, or when Chatcore stops.",
    ]
    if link.terms.role == "watch":
        lines.append(f"To let guests ask too: /share {link.terms.reach} join")
    return "\n".join(lines)


def _listed(link: LinkReport) -> str:
    rows = [
        (f"  {each.name}", f"{'connected' if each.connected else 'left'}; {_spending(each.spent)}")
        for each in link.guests
    ]
    lines = [f"{link.id}, {_summary(link)}. {_spending(link.spent)}.", link.url]
    return "\n".join([*lines, columns(rows) or "  Nobody has opened it."])


def _summary(link: LinkReport) -> str:
    about = f' to "{link.title}"' if link.title and link.terms.role != "demo" else ""
    return f"a {link.terms.reach} {link.terms.role} link{about}"


def _spending(spent: Spent) -> str:
    questions = f"{spent.questions:,} question{'s' * (spent.questions != 1)}"
    return f"{questions}, {spent.tokens:,} tokens" + f", ${spent.cost:.4f}" * bool(spent.cost)
