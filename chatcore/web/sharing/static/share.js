// The owner's Share button, and its dialog: make a link, see who uses it, revoke it.
import {
  $,
  addHeaderButton,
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
  opener.classList.toggle("sharing", links.length > 0);
  opener.title = links.length ? plural(links.length, "live link") : "";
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

/** Only the parts that change are drawn again, so that a selected address stays selected. */
function linkCard({ id, url, terms }, { reaches, roles }) {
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
    { id: `link-${id}` },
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
    guests,
  );
  card.update = (link) => {
    const elsewhere =
      link.conversation !== state.conversation &&
      `Made in “${link.title || "a new conversation"}”.`;
    const tokens =
      terms.role !== "watch" &&
      `${number(link.spent.tokens)} of ${plural(link.max_tokens, "token")} spent.`;
    const ends = `Ends ${when(link.expires)}, or when Chatcore stops.`;
    about.textContent = [elsewhere, ...link.notes, tokens, ends].filter(Boolean).join(" ");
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
    warning,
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
  return [form, create];
}

async function openDialog() {
  const [options, links] = await Promise.all([call("share_options"), call("links")]);
  const cards = h("div.share-links");
  const [form, create] = newLinkForm(options, async (id) => {
    showLinks(await call("links"));
    $(`#link-${id} .primary`)?.focus();
  });
  drawLinks = (live) => {
    for (const card of [...cards.children])
      if (!live.some(({ id }) => card.id === `link-${id}`)) card.remove();
    for (const link of live) {
      if (!$(`#link-${link.id}`, cards)) cards.prepend(linkCard(link, options));
      $(`#link-${link.id}`, cards).update(link);
    }
  };
  showLinks(links);
  const footer = [
    h("p.grow", {}, "Anyone who has a link can use it. Guests never edit files."),
    create,
  ];
  const view = dialog("Share", [cards, form], { footer });
  view.classList.add("share");
  const polling = setInterval(() => refresh(0), POLL_MS);
  view.addEventListener("close", () => clearInterval(polling));
}
