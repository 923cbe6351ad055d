// Adding a memory, or correcting one.

import { h } from "../lib/dom.js";
import { onDay } from "../lib/format.js";
import { dialog, field, select, textarea, toast } from "../lib/widgets.js";
import { KINDS } from "./memory.js";

const parts = (text, separator) =>
  (text ?? "")
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

/** With `old`, the new memory supersedes it. */
export function memoryForm(view, old) {
  const particular = {
    decision: [
      field(
        "Options turned down",
        textarea("rejected_options", old?.rejected_options.join("\n"), { rows: 2 }),
        "One a line.",
      ),
    ],
    incident: [
      field("Cause", textarea("cause", old?.cause)),
      field("Fix", textarea("fix", old?.fix)),
    ],
    runbook: [field("Steps", textarea("steps", old?.steps.join("\n")), "One a line.")],
  };
  const extra = h(".fields", particular[old?.kind]);
  const kinds = Object.keys(KINDS).map((kind) => [kind, kind]);
  const choose = (kind) => extra.replaceChildren(...(particular[kind] ?? []));
  const tags = old?.tags.join(", ") ?? "";

  async function submit({ since, ...typed }) {
    const remembered = await view.tell("remember", {
      ...typed,
      supersedes: old?.id,
      valid_from: onDay(since, "00:00"),
      // Tags that were left alone are inherited whole, even one that has a comma in it.
      tags: (typed.tags ?? "") === tags ? undefined : parts(typed.tags, ","),
      steps: parts(typed.steps, "\n"),
      rejected_options: parts(typed.rejected_options, "\n"),
    });
    toast(remembered.duplicate ? "That was known already." : old ? "Corrected." : "Remembered.");
    view.go({ memory: remembered.id, thread: null, turn: null });
  }

  return dialog({
    title: old ? "Correct this memory" : "New memory",
    body: [
      field("Text", textarea("text", old?.text, { required: true })),
      field("Rationale", textarea("rationale", old?.rationale, { rows: 2 })),
      extra,
      h(
        ".pair",
        field("Kind", select("Kind", kinds, old?.kind ?? "fact", choose, { name: "kind" })),
        field("Tags", h("input", { name: "tags", value: tags, placeholder: "health, travel" })),
      ),
      !old && field("Project", h("input", { name: "project", value: view.params.project })),
      field(
        "True since",
        h("input", { name: "since", type: "date", min: "1001-01-01", max: "8999-12-31" }),
        old ? "If things changed, say when. Leave it empty if the old text was never right." : null,
      ),
    ],
    confirm: old ? "Save correction" : "Remember",
    submit,
  });
}
