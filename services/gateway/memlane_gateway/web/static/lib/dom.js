// Builds elements. A string child is always a text node: nothing here parses markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child instanceof Node || (child && child !== true));

/** `h("a.button", { href, onclick }, "Open")`. Children that are falsy are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "value") element.value = value;
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Whether a key press is text entry, or belongs to a dialog or the browser. */
export function keyIsTaken(event) {
  const typing = "input:not([type=checkbox]), textarea, select, dialog";
  return event.ctrlKey || event.metaKey || event.altKey || Boolean(event.target.closest(typing));
}

/** Runs `work` now, or once more after the run that is under way. */
export function oneAtATime(work) {
  let running = false;
  let wanted = false;
  return async function run() {
    wanted = running;
    if (running) return;
    running = true;
    await work().finally(() => (running = false));
    if (wanted) run();
  };
}

/** Runs `work` at once, then at most once a period, and always after the last call. */
export function throttled(work, milliseconds) {
  let resting = false;
  let wanted = false;
  return function run() {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) run();
    }, milliseconds);
    work();
  };
}
