// Keeps the transcript at its end while text arrives, unless the reader has scrolled away.
const NEAR_END = 24;

/** `hasEnd` says whether the conversation's last message is loaded. */
export function follow(scroller, content, onChange, hasEnd) {
  let following = true;
  let lastTop = 0;
  const set = (value) => {
    if (value !== following) onChange(value);
    following = value;
  };
  const toEnd = () => {
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  };

  // This runs after layout, so reading the height forces none.
  const sizes = new ResizeObserver(() => {
    if (!following && hasEnd() && scroller.scrollHeight <= scroller.clientHeight) set(true);
    if (following) toEnd();
  });
  sizes.observe(content);
  sizes.observe(scroller);

  const scrolled = () => {
    const top = scroller.scrollTop;
    if (top === lastTop) return;
    const gap = scroller.scrollHeight - top - scroller.clientHeight;
    if (top < lastTop) set(following && gap < 2);
    else if (gap < NEAR_END && hasEnd()) set(true);
    lastTop = top;
  };
  const canScroll = () => scroller.scrollTop > 0;
  scroller.addEventListener("scroll", scrolled, { passive: true });
  scroller.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && canScroll() && set(false), {
    passive: true,
  });
  // Text must not move under a selection that is being made, nor a fold that was just opened.
  content.addEventListener(
    "selectstart",
    () => canScroll() && scroller.matches(":has(.live)") && set(false),
  );
  content.addEventListener(
    "click",
    ({ target }) => target.closest("summary") && canScroll() && set(false),
  );

  return {
    isFollowing: () => following,
    resume() {
      set(true);
      toEnd();
    },
    /** Scrolls until the top of `element` is `y` pixels down the window. */
    place(element, y) {
      scroller.scrollTop += element.getBoundingClientRect().top - y;
      lastTop = scroller.scrollTop;
      set(hasEnd() && scroller.scrollHeight - lastTop - scroller.clientHeight < NEAR_END);
    },
    /** Runs `change`, which adds content above, without moving what is on screen. */
    holding(change) {
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      change();
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
      lastTop = scroller.scrollTop;
    },
  };
}
