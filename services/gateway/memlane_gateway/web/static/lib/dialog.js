// Modal forms.

import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { button } from "./widgets.js";

const named = (form) => [...form.elements].filter((control) => control.name);
const values = (form) => Object.fromEntries(named(form).map(({ name, value }) => [name, value]));

function setValues(form, given) {
  for (const [name, value] of Object.entries(given)) {
    const control = form.elements.namedItem(name);
    if (!control) continue;
    control.value = value;
    // A choice may bring further fields, and a text may have a counter.
    for (const type of ["change", "input"]) control.dispatchEvent(new Event(type));
  }
}

/** An error names fields as the API does and times in UTC. The form has its own words for both. */
function inFormsWords(form, { message, field }) {
  const labelled = (name, written) => {
    const label = form.elements.namedItem(name)?.labels?.[0]?.firstChild.textContent;
    return label ? `“${label}”` : written;
  };
  const opening = field?.replaceAll("_", " ") ?? "";
  const opensWithField = opening && message.toLowerCase().startsWith(`${opening} `);
  const start = message.slice(0, opensWithField ? opening.length : 0);
  const rest = message
    .slice(start.length)
    .replace(/\b[a-z]+(?:_[a-z]+)+\b/g, (name) => labelled(name, name))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? moment(time) : time));
  return (start && labelled(field, start)) + rest;
}

/** Keeps what is typed until it has gone through, and brings it back when the form opens again. */
function keepDraft(form, draft) {
  const [original, kept] = [values(form), draft.read()];
  form.addEventListener("input", () => draft.write(values(form)));
  if (!kept) return;
  setValues(form, kept);
  function discard() {
    setValues(form, original);
    draft.clear();
    note.remove();
    form.querySelector("textarea, input")?.focus();
  }
  const note = h("p.notice", "This is your unsaved draft.", button("Discard it", discard, "link"));
  form.querySelector("footer").before(note);
}

/**
 * `submit` gets the fields, with undefined for blank ones. If it fails, the form stays open with
 * the reason and with what was typed. Resolves, on closing, to whether it went through.
 */
export function dialog({ title, body, confirm, tone = "primary", submit, draft }) {
  const problem = h("p.notice.bad.text", { role: "alert", hidden: true });
  const accept = submit && h(`button.${tone}`, confirm);
  const isBusy = () => cancel.ariaDisabled === "true";
  // Nothing is disabled outright, which would drop the focus.
  const setBusy = (busy) => (accept.ariaDisabled = cancel.ariaDisabled = busy ? "true" : null);

  async function onsubmit(event) {
    event.preventDefault();
    if (!submit || isBusy()) return;
    const fields = [...new FormData(form)].map(([name, text]) => [
      name,
      text.trim() ? text : undefined,
    ]);
    setBusy(true);
    try {
      await submit(Object.fromEntries(fields));
      draft?.clear();
      modal.close("done");
    } catch (error) {
      fill(problem, inFormsWords(form, error)).hidden = false;
      form.elements.namedItem(error.field ?? "")?.focus();
    }
    setBusy(false);
  }
  function onkeydown(event) {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }
  // What has been sent cannot be called back, so the form does not pretend otherwise.
  const oncancel = (event) => isBusy() && event.preventDefault();
  const cancel = button(submit ? "Cancel" : "Close", () => modal.close());
  const footer = h("footer.controls", cancel, accept);
  const form = h("form", { onsubmit, onkeydown }, h("h2.text", title), body, problem, footer);
  const modal = document.body.appendChild(h("dialog", { "aria-label": title, oncancel }, form));
  if (draft) keepDraft(form, draft);
  const around = document.activeElement.closest(".pane, .panel, main");
  modal.showModal();
  draft?.opened();
  return new Promise((resolve) => {
    modal.addEventListener("close", () => {
      modal.remove();
      draft?.closed();
      // The control that opened it may be gone by now.
      if (document.activeElement === document.body) around?.focus({ preventScroll: true });
      resolve(modal.returnValue === "done");
    });
  });
}

export function closeDialogs() {
  for (const modal of document.querySelectorAll("dialog")) modal.close();
}
