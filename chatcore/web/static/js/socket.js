// The one connection to the server: calls go out, results and pushed frames come in.
const listeners = new Map();
const waiting = new Map();
const FIRST_RETRY_MS = 250;
const REFRESH_PAUSE_MS = 250;
const QUIET_MS = 20_000;
const POLICY_CLOSE = 1008;
const TOO_LARGE_CLOSE = 1009;
const SLOWEST_RETRY_MS = 2000;
let socket;
let lastCall = 0;
let retryMs = FIRST_RETRY_MS;
let silence;
let held = [];

/** Tells Gradio's handlers which tab called them. */
export const TAB_KEY = crypto.getRandomValues(new Uint32Array(4)).join("-");

/** What the server last said: `hello` once for each connection, and the open conversation. */
export const state = {
  hello: null,
  conversation: new URLSearchParams(location.search).get("c"),
  stored: true,
  /** A reply is being written. */
  busy: false,
  /** This tab asked the next question, so it should scroll to the reply. */
  sent: false,
  /** The owner stopped the server. */
  closed: false,
};

/** An error whose message is meant for the user. */
export class Refusal extends Error {}

export function on(type, listener) {
  listeners.set(type, [...(listeners.get(type) ?? []), listener]);
}

export function emit(type, detail) {
  for (const listener of listeners.get(type) ?? []) listener(detail);
}

export const offered = (action) => state.hello?.actions.includes(action) ?? false;

// Half of a surrogate pair is not text that the server can store.
const wellFormed = (key, value) => (typeof value === "string" ? value.toWellFormed() : value);

/** Runs one of the server's actions. An uncaught refusal is shown as a toast. */
export function call(action, values = {}) {
  return new Promise((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN)
      throw new Refusal("Not connected. Try again in a moment.");
    waiting.set(++lastCall, { resolve, reject });
    socket.send(JSON.stringify({ call: lastCall, action, values }, wellFormed));
  });
}

/**
 * Returns a function that soon fetches `action` and passes it to `use`. The pause merges bursts,
 * and keeps the work out of the way of a reply's first words.
 */
export function refresher(action, use, values = () => ({})) {
  let timer;
  const fetchNow = async () => {
    timer = undefined;
    if (!offered(action) || socket.readyState !== WebSocket.OPEN) return;
    const conversation = state.conversation;
    const result = await call(action, values()).catch((error) => {
      if (socket.readyState === WebSocket.OPEN) throw error;
    });
    if (result && conversation === state.conversation) use(result);
    else if (result) refresh(0);
  };
  const refresh = (pauseMs = REFRESH_PAUSE_MS) => {
    if (timer && pauseMs > 0) return;
    clearTimeout(timer);
    timer = setTimeout(fetchNow, pauseMs);
  };
  return refresh;
}

function receive(frame) {
  if (frame.type === "hello") {
    state.hello = frame;
    retryMs = FIRST_RETRY_MS;
  }
  if (frame.type === "conversation" || frame.type === "heading") {
    Object.assign(state, { conversation: frame.id, stored: frame.stored });
  }
  if (frame.type !== "result") return emit(frame.type, frame);
  const caller = waiting.get(frame.call);
  waiting.delete(frame.call);
  if (frame.error) caller?.reject(new Refusal(frame.error));
  else caller?.resolve(frame.result);
}

async function closed({ code, reason }) {
  clearTimeout(silence);
  const loss = code === TOO_LARGE_CLOSE ? "That is too large to send." : "The connection was lost.";
  for (const caller of waiting.values()) caller.reject(new Refusal(loss));
  waiting.clear();
  // A browser hides why a socket was refused, so ask over plain HTTP.
  const answer = await fetch("alive", { signal: AbortSignal.timeout(SLOWEST_RETRY_MS) }).catch(
    () => null,
  );
  let refusal = code === POLICY_CLOSE ? reason : "";
  if ([401, 403].includes(answer?.status)) refusal = await answer.text();
  deliver({ type: "offline", refusal });
  setTimeout(connect, retryMs);
  retryMs = Math.min(retryMs * 2, SLOWEST_RETRY_MS);
}

const deliver = (frame) => (held ? held.push(frame) : receive(frame));

/** After a laptop's sleep or a change of network, a socket can die without ever closing. */
function expectLife() {
  const giveUp = () => {
    socket.onclose = null;
    socket.close();
    closed({});
  };
  clearTimeout(silence);
  silence = setTimeout(() => {
    call("ping").catch(() => {});
    silence = setTimeout(giveUp, QUIET_MS);
  }, QUIET_MS);
}

export function connect() {
  const address = new URL("socket", document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  address.searchParams.set("tab", TAB_KEY);
  if (state.conversation) address.searchParams.set("c", state.conversation);
  if (!state.stored) address.searchParams.set("new", "");
  if (state.hello) address.searchParams.set("repo", state.hello.repo.key);
  socket = new WebSocket(address);
  socket.onmessage = ({ data }) => {
    expectLife();
    deliver(JSON.parse(data));
  };
  socket.onclose = closed;
}

/** Frames are held back until the page can draw them. */
export function release() {
  const frames = held;
  held = null;
  frames.forEach(receive);
}

/** A blob as the value for an action's `bytes` parameter. */
export function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve(blob.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "");
    reader.onerror = () =>
      reject(new Refusal(`Cannot read ${blob.name ?? "the file"}. Choose a file, not a folder.`));
    reader.readAsDataURL(blob);
  });
}
