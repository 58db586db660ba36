// The first click of a double click often changes what is under the pointer: Accept becomes Undo,
// Send becomes Stop, the next row moves up. So the second is dropped before any control sees it.
const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PIXELS = 16;
/** Controls that are meant to be pressed again and again. */
const REPEATS = "[data-repeats], .versions, input[type=number]";

export function ignoreSecondClicks() {
  let press;
  let isSecondTap = false;
  // Safari does not count taps in a click's `detail`.
  const notePress = (event) => {
    isSecondTap =
      event.pointerType === "touch" &&
      event.timeStamp - press?.timeStamp < DOUBLE_TAP_MS &&
      Math.hypot(event.x - press.x, event.y - press.y) < DOUBLE_TAP_PIXELS;
    press = event;
  };
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const click = (event) => {
    // A click by the keyboard or by a script has no count.
    const isSecond = event.detail > 1 || (event.detail === 1 && isSecondTap);
    if (isSecond && !event.target.closest(REPEATS)) drop(event);
  };
  const key = (event) => {
    if (event.repeat && event.key === "Enter" && event.target.closest("button, a")) drop(event);
  };
  addEventListener("pointerdown", notePress, true);
  addEventListener("click", click, true);
  addEventListener("keydown", key, true);
}
