// The controls that every view shares.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_SECONDS = { note: 4, bad: 10 };
const SHOWN_CHARACTERS = 1500;

export const toasts = h(".toasts", { role: "status" });

export function toast(text, tone = "note") {
  const shown = h(`.toast.${tone}`, text);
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
  async function press() {
    if (control.ariaDisabled === "true") return;
    control.ariaDisabled = "true";
    await attempt(work);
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

export const failure = (error, retry) =>
  h(".notice.bad", { role: "alert" }, h("span.text", error.message), button("Try again", retry));

/** Stored text. A long one is laid out in full only when asked for. */
export function prose(text, decorate = (shown) => shown) {
  const element = h(".text", { dir: "auto" });
  if (text.length <= SHOWN_CHARACTERS) return fill(element, decorate(text));
  const rest = button("Show all", () => fill(element, text), "link");
  return fill(element, decorate(text.slice(0, SHOWN_CHARACTERS)), "… ", rest);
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

/**
 * A modal form. `submit` gets the fields, with undefined for blank ones. If it fails, the form
 * stays open with the reason and with what was typed. Resolves, on closing, to whether it went through.
 */
export function dialog({ title, body, confirm, tone = "primary", submit }) {
  const problem = h("p.notice.bad.text", { role: "alert", hidden: true });
  const accept = submit && h(`button.${tone}`, confirm);
  async function onsubmit(event) {
    event.preventDefault();
    if (accept.disabled) return;
    const fields = [...new FormData(form)].map(([name, text]) => [
      name,
      text.trim() ? text : undefined,
    ]);
    accept.disabled = true;
    try {
      await submit(Object.fromEntries(fields));
      modal.close("done");
    } catch (error) {
      fill(problem, error.message).hidden = false;
    }
    accept.disabled = false;
  }
  function onkeydown(event) {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }
  const cancel = button(submit ? "Cancel" : "Close", () => modal.close());
  const footer = h("footer.controls", cancel, accept);
  const form = h("form", { onsubmit, onkeydown }, h("h2", title), body, problem, footer);
  const modal = document.body.appendChild(h("dialog", { "aria-label": title }, form));
  modal.showModal();
  return new Promise((resolve) => {
    modal.addEventListener("close", () => {
      modal.remove();
      resolve(modal.returnValue === "done");
    });
  });
}
