// Erasing for good, after showing what would go.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, dialog, field, toast } from "../lib/widgets.js";

const COUNTED = [
  ["turns", "turn"],
  ["titles", "title"],
  ["memories", "memory", "memories"],
  ["links", "link"],
  ["summaries", "summary", "summaries"],
  ["block_versions", "block version"],
  ["proposals", "proposal"],
  ["jobs", "job"],
];

const counts = (erasure) =>
  COUNTED.filter(([name]) => erasure[name])
    .map(([name, ...words]) => count(erasure[name], ...words))
    .join(", ") || "what is left of it";

/** `target` is the body of `erase`. `then` runs once it is gone. */
export async function erase(view, what, target, then = () => {}) {
  const preview = await view.ask("preview_erasure", target);
  const example = (loss) => h("li", badge(loss.type), h("span.text", { dir: "auto" }, loss.text));
  await dialog({
    title: `Erase this ${what} for good?`,
    body: [
      h("p", "This removes ", h("strong", counts(preview)), " from the log and every table."),
      h("ul.losses", preview.examples.map(example)),
      h("p.muted", "It cannot be undone. Exports made earlier are not reached."),
      target.everything &&
        field(`Type ${view.space} to confirm`, h("input", { name: "space", autocomplete: "off" })),
    ],
    confirm: "Erase for good",
    tone: "danger",
    async submit({ space }) {
      if (target.everything && space?.trim() !== view.space)
        throw new Error("That is not the space's name.");
      toast(`Erased ${counts(await view.tell("erase", target))}.`);
      dispatchEvent(new Event("erased"));
      if (!view.signal.aborted) then();
    },
  });
}
