// The owner's Share button, and its dialog: make a link, see who uses it, revoke it.
import {
  $,
  addHeaderButton,
  ask,
  button,
  call,
  copy,
  dialog,
  fill,
  h,
  icon,
  on,
  refresher,
  state,
} from "./extend.js";
import { dollars, number, plural, when } from "./format.js";

const SHARE =
  "M12 15V4.5M8.5 8L12 4.5L15.5 8M8 11H7a2 2 0 0 0-2 2v4.5a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V13a2 2 0 0 0-2-2h-1";
const POLL_MS = 1000;
let drawLinks = () => {};

const opener = addHeaderButton({
  label: "Share",
  path: SHARE,
  needs: "share",
  onclick: openDialog,
});

function showLinks(links) {
  const live = links.filter((link) => !link.downloaders).length;
  opener.classList.toggle("sharing", live > 0);
  opener.title = live ? plural(live, "live link") : "";
  drawLinks(links);
}

const refresh = refresher("links", showLinks);
on("hello", () => refresh());
on("stale", () => refresh());

const spending = ({ questions, tokens, cost }) =>
  [plural(questions, "question"), plural(tokens, "token"), cost > 0 && dollars(cost)]
    .filter(Boolean)
    .join(" · ");

function guestRows({ guests, terms }) {
  const row = ({ name, connected, spent }) =>
    h(
      connected ? "li.connected" : "li",
      {},
      h("span.grow", { dir: "auto" }, name),
      h(
        "small",
        {},
        [connected ? "connected" : "left", terms.role !== "watch" && spending(spent)]
          .filter(Boolean)
          .join(" · "),
      ),
    );
  const present = guests.toSorted((a, b) => b.connected - a.connected);
  return guests.length ? present.map(row) : h("li.nobody", {}, "Nobody has opened it yet.");
}

/** A link that has ended, whose guests can still download their own work. */
function endedCard({ id, terms }, { reaches, roles }) {
  const about = h("p.hint");
  const erase = async () => {
    const warning = h("p", {}, "Its guests can then no longer download their conversations.");
    if (!(await ask("Erase this link?", warning, "Erase"))) return;
    await call("erase_link", { id });
    refresh(0);
  };
  const heading = h("h3.grow", {}, `Ended: ${roles[terms.role][0]} · ${reaches[terms.reach][0]}`);
  const card = h("section.share-link", {}, heading, about, h("div", {}, button("Erase…", erase)));
  card.update = ({ downloaders, downloads_end }) => {
    about.textContent = `Its address stays open until ${when(downloads_end)}, only for ${plural(downloaders, "guest")} to download their own work.`;
  };
  return card;
}

/** Only the parts that change are drawn again, so that a selected address stays selected. */
function linkCard({ id, url, terms, conversation }, { reaches, roles }) {
  const elsewhere = h("a.link", { href: `?c=${encodeURIComponent(conversation)}` });
  const [about, guests] = [h("p.hint"), h("ul", { "aria-label": "Guests" })];
  const address = h("input.filter", {
    value: url,
    readonly: true,
    "aria-label": "Link",
    onfocus: () => address.select(),
  });
  const revoke = () => call("unshare", { id }).then(() => refresh(0));
  const card = h(
    "section.share-link",
    {},
    h(
      "div.share-row",
      {},
      h("h3.grow", {}, `${roles[terms.role][0]} · ${reaches[terms.reach][0]}`),
      button("Revoke", revoke, "revoke"),
    ),
    h(
      "div.share-row",
      {},
      address,
      button("Copy link", ({ currentTarget }) => copy(url, currentTarget), "primary"),
    ),
    about,
    elsewhere,
    guests,
  );
  card.update = (link) => {
    const isHere = link.conversation === state.conversation;
    elsewhere.hidden = isHere;
    elsewhere.textContent = `Open “${link.title || "its conversation"}”`;
    const tokens =
      terms.role !== "watch" &&
      `${number(link.spent.tokens)} of ${plural(link.max_tokens, "token")} spent.`;
    const ends = `Works whenever Chatcore runs here, until ${when(link.expires)}.`;
    about.textContent = [link.problem, ...link.notes, tokens, ends].filter(Boolean).join(" ");
    fill(guests, guestRows(link));
  };
  return card;
}

function choices(legend, name, options, chosen) {
  const choice = ([value, [label, detail]]) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name, value, checked: value === chosen }),
      h("span", {}, label),
      h("small", {}, detail),
    );
  return h(
    "fieldset",
    {},
    h("legend", {}, legend),
    h("div", {}, Object.entries(options).map(choice)),
  );
}

function newLinkForm(options, made) {
  const tick = h("input", { type: "checkbox", checked: options.opens_repo });
  const repo = h(
    "label.share-tick",
    {},
    tick,
    h(
      "span",
      {},
      "Open the repo to their questions ",
      h("small", {}, "Otherwise they see only pinned files. Ignored and secret files stay closed."),
    ),
  );
  const warning = h(
    "p.share-warning",
    { role: "alert" },
    icon("alert"),
    h("span", {}, options.warning),
  );
  const problem = h("div", { role: "alert" });
  const create = button("Create link", () => submit(), "primary");
  const form = h(
    "div.share-form",
    { onchange: adapt },
    choices("What can guests do?", "role", options.roles, "watch"),
    repo,
    choices("Where are they?", "reach", options.reaches),
    h("p.hint", {}, "Anyone who has a link can use it. Guests never edit files."),
    problem,
  );
  const chosen = (name) => $(`[name=${name}]:checked`, form)?.value;

  function adapt() {
    repo.hidden = chosen("role") === "watch" || !options.has_repo;
    warning.hidden = !options.warning || chosen("role") === "demo";
    create.disabled = !chosen("reach");
    create.textContent = "Create link";
    fill(problem);
  }

  function onTheNetwork() {
    $("[value=network]", form).checked = true;
    submit();
  }

  async function submit() {
    create.disabled = true;
    create.textContent = "Creating…";
    const answer = await call("share", {
      reach: chosen("reach"),
      role: chosen("role"),
      opens_repo: tick.checked,
    }).finally(adapt);
    if (answer.id) return made(answer.id);
    const instead = button("Share on the local network", onTheNetwork);
    fill(
      problem,
      h("p.share-warning", {}, icon("alert"), h("span.grow", {}, answer.problem), instead),
    ).scrollIntoView();
  }

  adapt();
  return [form, create, warning];
}

async function exportHtml() {
  const { name, text } = await call("export_html");
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const cardId = ({ id, downloaders }) => `${downloaders ? "ended" : "link"}-${id}`;

async function openDialog() {
  const [options, links] = await Promise.all([call("share_options"), call("links")]);
  if ($("dialog.share")) return;
  const cards = h("div.share-links");
  const [form, create, warning] = newLinkForm(options, async (id) => {
    showLinks(await call("links"));
    $(`#link-${id} .primary`)?.focus();
  });
  drawLinks = (live) => {
    for (const card of [...cards.children])
      if (!live.some((link) => card.id === cardId(link))) card.remove();
    for (const link of live) {
      const [id, newCard] = [cardId(link), link.downloaders ? endedCard : linkCard];
      if (!$(`#${id}`, cards)) cards.prepend(Object.assign(newCard(link, options), { id }));
      $(`#${id}`, cards).update(link);
    }
  };
  showLinks(links);
  const exporter = button("Export as HTML", exportHtml);
  exporter.title = "One file with secrets masked, for teammates who cannot reach this machine";
  const footer = [warning, exporter, h("span.grow"), create];
  const view = dialog("Share", [cards, form], { footer });
  view.classList.add("share");
  const polling = setInterval(() => refresh(0), POLL_MS);
  view.addEventListener("close", () => clearInterval(polling));
}
