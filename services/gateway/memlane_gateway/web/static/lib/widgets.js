// The controls that every view shares.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { isMissingModule } from "./modules.js";

const TOAST_SECONDS = { note: 4, offer: 10, bad: 10 };
const SHOWN_CHARACTERS = 1500;

export const toasts = h(".toasts", { role: "status" });

/** `content` is a sentence, or a sentence and a control. */
export function toast(content, tone = Array.isArray(content) ? "offer" : "note") {
  const shown = h(`.toast.${tone}`, { onclick: () => shown.remove() }, content);
  toasts.append(shown);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => shown.remove(), TOAST_SECONDS[tone] * 1000);
}

/** Runs what the owner asked for, and tells them if it fails. */
export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, "bad");
  }
}

/** Ignores presses while its work is under way. It is not disabled, which would drop the focus. */
export function button(label, work, tone = "plain", attributes = {}) {
  async function press(event) {
    if (control.ariaDisabled === "true") return;
    control.ariaDisabled = "true";
    await attempt(() => work(event));
    control.ariaDisabled = null;
  }
  const control = h(`button.${tone}`, { type: "button", onclick: press, ...attributes }, label);
  return control;
}

export const iconButton = (name, label, work) =>
  button(icon(name), work, "quiet.square", { "aria-label": label, title: label });

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const meta = (...parts) => h(".meta", parts.flat().filter(Boolean).map(spanned));
const spanned = (part) => (part instanceof Node ? part : h("span", part));

export const header = (title, about, ...controls) =>
  h("header.view-head", h("div", h("h1", title), h("p.muted", about)), h(".controls", controls));

export const section = (title, ...content) => h("section.part", h("h2", title), content);

export const empty = (name, title, ...help) =>
  h(".empty", icon(name), h("h2", title), h("p", help));

export const card = (title, content, controls) =>
  h("section.card.stack", h("header.pane-head", h("h2", title), h(".controls", controls)), content);

/** Trying again is offered only where it can help. */
export function failure(error, retry) {
  const notice = (text, again) =>
    h(".notice.bad", { role: "alert" }, h("span.text", text), again && button("Try again", again));
  if (isMissingModule(error))
    return notice("This part of the page could not be loaded.", () => location.reload());
  return notice(error.message, (error.code === 429 || !(error.code < 500)) && retry);
}

/** Stored text. A long one is laid out in full only when asked for. */
export function prose(text, length = SHOWN_CHARACTERS) {
  const element = h(".text", { dir: "auto" });
  if (text.length <= length) return fill(element, text);
  function showAll() {
    fill(element, text).tabIndex = -1;
    element.focus({ preventScroll: true });
  }
  return fill(
    element,
    text.slice(0, length).toWellFormed(),
    "… ",
    button("Show all", showAll, "link"),
  );
}

/** Links that set one parameter of the address. The first of `labels` is the default. */
export function tabs(view, name, labels) {
  const element = h("nav.tabs", { "aria-label": "Tabs" });
  const tab = ([value, label]) => {
    const isShown = value === (view.params[name] ?? Object.keys(labels)[0]);
    return h("a", { href: view.here({ [name]: value }), "aria-current": isShown }, label);
  };
  view.watch([name], () => {
    const hadFocus = element.contains(document.activeElement);
    fill(element, Object.entries(labels).map(tab));
    if (hadFocus) element.querySelector('[aria-current="true"]')?.focus();
  });
  return fill(element, Object.entries(labels).map(tab));
}

/** Agents write these addresses, and any scheme but the web's could run code or start a program. */
export function outsideLink(href, attributes, ...content) {
  const link = /^https?:\/\//i.test(href) && { href, target: "_blank", rel: "noreferrer" };
  return h(link ? "a" : "span", { ...attributes, ...link }, content);
}

/** `options` are pairs of value and label. */
export function select(label, options, value, onchange, attributes = {}) {
  const known = options.some(([option]) => option === value);
  return h(
    "select",
    { "aria-label": label, onchange: (event) => onchange?.(event.target.value), ...attributes },
    [...options, ...(known ? [] : [[value, value]])].map(([option, text]) =>
      h("option", { value: option, selected: option === value }, text),
    ),
  );
}

export const field = (label, control, hint) =>
  h(".field", h("label.field", h("span", label), control), hint && h("small.muted", hint));

export const textarea = (name, value, attributes = {}) =>
  h("textarea", { name, rows: 3, dir: "auto", ...attributes }, value);

export const dateInput = (attributes = {}) =>
  h("input", { type: "date", min: "1001-01-01", max: "8999-12-31", ...attributes });

/** A text box that offers some values, and takes any. */
export function suggesting(attributes, values) {
  const id = `${attributes.name}-values`;
  return [
    h("input", { list: id, ...attributes }),
    h(
      "datalist",
      { id },
      values.map((value) => h("option", { value })),
    ),
  ];
}

export function table(headings, rows) {
  const cells = (tag, values) =>
    h(
      "tr",
      values.map((value) => h(tag, value)),
    );
  const body = h(
    "tbody",
    rows.map((row) => cells("td", row)),
  );
  return h(".table", { tabindex: 0 }, h("table", h("thead", cells("th", headings)), body));
}
