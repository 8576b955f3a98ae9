// What keeps the pages usable by keyboard while they change.

/** A second Enter within this time is taken for a slip, as the second click of two is. */
const DOUBLE_PRESS_MS = 1000;

/** Never a button, which would act on a key that was meant for the one before. */
const RESTING_PLACES = "a[href], h1[tabindex]";

/**
 * Makes a change to the page. If that removes what has the focus, the nearest link or heading gets it.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const path = [];
  for (let element = document.activeElement; element?.closest("main"); element = element.parentElement) {
    path.push({ element, neighbours: [element.nextElementSibling, element.previousElementSibling] });
  }
  change();
  if (!path.length || path[0].element.isConnected) return;
  const nearest = path.flatMap(({ element, neighbours }) => (element.nodeName === "TR" ? [element, ...neighbours] : [element]));
  const place = nearest.map((element) => element?.isConnected && element.querySelector(RESTING_PLACES)).find(Boolean);
  if (place instanceof HTMLElement) place.focus({ preventScroll: true });
}

/** By the second press, Resume may have taken the place of Pause, or a dialog may be asking to confirm. */
export function ignoreDoublePresses() {
  let pressedAt = -Infinity;
  const forget = () => (pressedAt = -Infinity);
  addEventListener("keydown", ({ key }) => key === "Enter" || key === " " || forget());
  addEventListener("input", forget);
  addEventListener("pointerdown", forget);
  addEventListener("click", (event) => {
    if (event.detail > 0 || !(event.target instanceof HTMLButtonElement)) return;
    if (event.timeStamp - pressedAt < DOUBLE_PRESS_MS) {
      event.preventDefault();
      event.stopPropagation();
    }
    pressedAt = event.timeStamp;
  }, { capture: true });
}
