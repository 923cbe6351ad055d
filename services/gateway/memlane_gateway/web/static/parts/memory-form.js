// Adding a memory, correcting one, or saying that it has changed.

import { dialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { dateOf, onDay } from "../lib/format.js";
import { dateInput, field, select, textarea, toast } from "../lib/widgets.js";
import { KINDS } from "./memory.js";

const CLEARABLE = ["valid_to", "rationale", "cause", "fix"];

const parts = (text, separator) =>
  (text ?? "")
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

/** A memory's fields as the form shows them. */
const asTyped = (memory) => ({
  text: memory.text,
  rationale: memory.rationale,
  kind: memory.kind,
  key: memory.key,
  cause: memory.cause,
  fix: memory.fix,
  tags: memory.tags.join(", "),
  steps: memory.steps.join("\n"),
  rejected_options: memory.rejected_options.join("\n"),
  valid_from: dateOf(memory.valid_from),
  valid_to: dateOf(memory.valid_to),
});

function parsed(name, typed) {
  if (name === "tags") return parts(typed, ",");
  if (name === "steps" || name === "rejected_options") return parts(typed, "\n");
  return name.startsWith("valid_") ? onDay(typed, "00:00") : typed;
}

function fields(shown, project) {
  const particular = {
    decision: field(
      "Options turned down",
      textarea("rejected_options", shown.rejected_options, { rows: 2 }),
      "One a line.",
    ),
    incident: [
      field("Cause", textarea("cause", shown.cause)),
      field("Fix", textarea("fix", shown.fix)),
    ],
    runbook: field("Steps", textarea("steps", shown.steps), "One a line."),
  };
  const extra = h(".fields", particular[shown.kind]);
  const kinds = Object.keys(KINDS).map((kind) => [kind, kind]);
  const choose = (kind) => fill(extra, particular[kind]);
  return [
    field("Text", textarea("text", shown.text, { required: true })),
    field("Rationale", textarea("rationale", shown.rationale, { rows: 2 })),
    h(
      ".pair",
      field("Kind", select("Kind", kinds, shown.kind ?? "fact", choose, { name: "kind" })),
      field("Tags", h("input", { name: "tags", value: shown.tags, placeholder: "health, travel" })),
    ),
    extra,
    h(
      ".pair",
      field("True since", dateInput({ name: "valid_from", value: shown.valid_from })),
      field("No longer true from", dateInput({ name: "valid_to", value: shown.valid_to })),
    ),
    h(
      ".pair",
      field(
        "Key",
        h("input", { name: "key", value: shown.key, placeholder: "me.employer" }),
        "Of the memories with one key, one holds at a time.",
      ),
      project,
    ),
  ];
}

const open = (view, id) =>
  view.name !== "about" && view.go({ memory: id, thread: null, turn: null });

export function newMemory(view, draft) {
  const project = field("Project", h("input", { name: "project", value: view.params.project }));
  return dialog({
    title: "New memory",
    body: fields({}, project),
    confirm: "Remember",
    draft,
    async submit(typed) {
      const given = Object.entries(typed).map(([name, text]) => [name, parsed(name, text)]);
      const remembered = await view.tell("remember", Object.fromEntries(given));
      toast(remembered.duplicate ? "That was known already." : "Remembered.");
      open(view, remembered.id);
    },
  });
}

/** For a memory whose words or dates were never right, or that has come to an end. */
export function correctMemory(view, old, draft) {
  const shown = asTyped(old);
  return dialog({
    title: "Correct this memory",
    body: fields(shown),
    confirm: "Save correction",
    draft,
    async submit(typed) {
      // What was left alone is inherited exactly, such as a time of day or a tag with a comma.
      const changed = Object.entries(typed).filter(
        ([name, text]) => (text ?? "") !== (shown[name] ?? ""),
      );
      if (!changed.length) throw new Error("Nothing has been changed.");
      const emptied = changed.filter(([, text]) => !text).map(([name]) => name);
      if (emptied.some((name) => ["text", "key", "valid_from"].includes(name)))
        throw new Error("The text, the key and the start can be changed, but not removed.");
      const corrected = await view.tell("correct", {
        id: old.id,
        ...Object.fromEntries(changed.map(([name, text]) => [name, parsed(name, text)])),
        clear: emptied.filter((name) => CLEARABLE.includes(name)),
      });
      toast("Corrected.");
      open(view, corrected.id);
    },
  });
}

/** For a memory that was right, until something else took its place. */
export function replaceMemory(view, old, draft) {
  const today = dateOf(Date.now());
  return dialog({
    title: "What is true now?",
    body: [
      field("Text", textarea("text", old.text, { required: true })),
      field("Rationale", textarea("rationale", "", { rows: 2 })),
      field(
        "True since",
        dateInput({ name: "valid_from", value: today, required: true }),
        "The old text stays in the timeline, as what held until then.",
      ),
    ],
    confirm: "Save the change",
    draft,
    async submit({ valid_from, ...typed }) {
      const since = valid_from === today ? new Date().toISOString() : onDay(valid_from, "00:00");
      const made = await view.tell("remember", { ...typed, supersedes: old.id, valid_from: since });
      toast("Saved.");
      open(view, made.id);
    },
  });
}
