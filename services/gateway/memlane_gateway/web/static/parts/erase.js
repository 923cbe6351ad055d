// Erasing for good, after showing what would go.

import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { badge, field } from "../lib/widgets.js";
import { erasedCounts } from "./work.js";

/**
 * `what` names it, and `target` is the body of `erase`. `then` runs once the erasure has begun.
 * The frame shows its progress and its outcome.
 */
export async function erase(view, what, target, then = () => {}) {
  const preview = await view.ask("preview_erasure", target);
  const example = (loss) => h("li", badge(loss.type), h("span.text", { dir: "auto" }, loss.text));
  const counts = h("strong", erasedCounts(preview));
  await dialog({
    title: `Erase ${what} for good?`,
    body: [
      h("p", "This removes ", counts, " from the log and every table."),
      h("ul.losses", preview.examples.map(example)),
      h("p.muted", "It cannot be stopped or undone. Exports made earlier are not reached."),
      target.everything &&
        field(`Type ${view.space} to confirm`, h("input", { name: "space", autocomplete: "off" })),
    ],
    confirm: "Erase for good",
    tone: "danger",
    async submit({ space }) {
      if (target.everything && space?.trim() !== view.space)
        throw new Error("That is not the space's name.");
      await view.begin("erase", target);
      if (!view.signal.aborted) then();
    },
  });
}
