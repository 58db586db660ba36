// Runs in every contender's page before its own scripts, and notes when things are painted.
// Times are seconds since the epoch, as the model server's are.
(() => {
  const MARK = /mark\d+x/g;
  const painted = new Map();
  const waiters = new Map();
  const holders = new Map();
  const seconds = (time) => (performance.timeOrigin + time) / 1000;
  let awaitingFrame = false;

  function note(name, time) {
    painted.set(name, time);
    waiters.get(name)?.(time);
  }

  /** Laid out, and not below the window: a page that fails to scroll has not shown it. */
  function isShown(mark, holder) {
    const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
    for (let node = holder; node; node = walker.nextNode()) {
      const at = node.data?.indexOf(mark) ?? -1;
      if (at < 0) continue;
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + mark.length);
      const box = range.getBoundingClientRect();
      if (box.height > 0 && box.top < innerHeight) return true;
    }
    return false;
  }

  const isUsable = () => !painted.has("usable") && document.querySelector(window.usableSelector);

  // A message posted from an animation callback arrives once that frame has been painted.
  const afterPaint = new MessageChannel();
  afterPaint.port1.onmessage = ({ data: drawn }) => {
    const now = seconds(performance.now());
    awaitingFrame = false;
    for (const name of drawn) {
      if (name === "usable") note(name, now);
      else if (holders.get(name).some((holder) => isShown(name, holder))) {
        note(name, now);
        holders.delete(name);
      }
    }
    checkNextFrame();
  };

  function checkNextFrame() {
    if (awaitingFrame || !(holders.size || isUsable())) return;
    awaitingFrame = true;
    requestAnimationFrame(() =>
      afterPaint.port2.postMessage([...holders.keys(), ...(isUsable() ? ["usable"] : [])]),
    );
  }

  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes)
      for (const node of type === "characterData" ? [target] : addedNodes)
        for (const mark of node.textContent?.match(MARK) ?? [])
          if (!painted.has(mark) && !node.parentElement?.closest("script"))
            holders.set(mark, [node, ...(holders.get(mark) ?? []).filter((n) => n.isConnected)]);
    checkNextFrame();
  }).observe(document, { childList: true, characterData: true, subtree: true });

  addEventListener(
    "keydown",
    (event) => event.key === "Enter" && note("enter", seconds(event.timeStamp)),
    true,
  );

  /** When a mark, or "usable", was first painted; or when "enter" was last pressed. */
  window.timeOf = (name, patience) =>
    painted.get(name) ??
    new Promise((resolve, reject) => {
      waiters.set(name, resolve);
      setTimeout(() => reject(new Error(`${name} was never painted`)), patience * 1000);
    });
})();
