// What the owner has typed and not yet sent. It belongs to one space, and survives a reload.

const PREFIX = "draft ";
const OPEN_FORM = "open form";

// The draft whose form was open when the page was reloaded. It is forgotten on leaving the view.
let interrupted = sessionStorage.getItem(OPEN_FORM);
sessionStorage.removeItem(OPEN_FORM);
addEventListener("hashchange", () => (interrupted = null));

export function draft(space, name) {
  const key = `${PREFIX}${space} ${name}`;
  return {
    read: () => JSON.parse(sessionStorage.getItem(key)),
    write(value) {
      try {
        sessionStorage.setItem(key, JSON.stringify(value));
      } catch {
        sessionStorage.removeItem(key); // It is too large, and an older draft would mislead.
      }
    },
    clear: () => sessionStorage.removeItem(key),
    opened: () => sessionStorage.setItem(OPEN_FORM, key),
    closed: () => sessionStorage.removeItem(OPEN_FORM),
    /** Whether a reload closed its form. Only the first call says so. */
    wasInterrupted() {
      if (interrupted !== key) return false;
      interrupted = null;
      return true;
    },
  };
}

/** Keeps a text box's value as a draft. */
export function drafted(control, kept) {
  control.value = kept.read() ?? control.value;
  control.addEventListener("input", () => kept.write(control.value));
  return control;
}

// A form that edits stored text holds a copy of it, which must not outlive an erasure.
addEventListener("erased", ({ detail: space }) => {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(`${PREFIX}${space} edit `)) sessionStorage.removeItem(key);
  }
});
