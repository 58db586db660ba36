// The ways out when a model has been silent for long: stop, or ask another.
import { $, button, h } from "./dom.js";
import { chooseModel } from "./models.js";
import { call, offered, on, state } from "./socket.js";

async function askAnother(message, model) {
  await call("choose_model", { name: model });
  state.sent = true;
  await call("stop");
  await call("retry", { message, model });
}

function offerWaysOut({ id, stalled } = {}) {
  const shown = $("#ways-out");
  if (!stalled) return shown?.remove();
  if (shown || $("#composer.others-turn")) return;
  const another = ({ currentTarget }) =>
    chooseModel(currentTarget, (model) => askAnother(id, model));
  const controls = h(
    "div.buttons",
    { id: "ways-out" },
    offered("stop") && button("Stop waiting", () => call("stop")),
    offered("models") && button("Ask another model", another),
  );
  $(`#m-${id} .wait`)?.after(controls);
}

export function startWaiting() {
  on("wait", offerWaysOut);
  on("conversation", ({ wait }) => offerWaysOut(wait ?? {}));
}
