// What the owner has typed and not yet sent. It belongs to one space, and survives a reload.

const PREFIX = "draft ";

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
