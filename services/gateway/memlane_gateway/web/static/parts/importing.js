// Sending files to be imported, and showing what became of them.

import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { dismiss, track } from "../lib/tasks.js";
import { address } from "../lib/view.js";
import { badge, button, meta, table } from "../lib/widgets.js";
import { progress, workCard } from "./work.js";

// These are kept outside the view, so that uploads go on while the owner looks elsewhere.
const uploadLists = new Map();
// By task, the file that was sent, in case the import asks a question.
const sent = new Map();
let queue = Promise.resolve();
let unsent = 0;

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

/** The files that are on their way to a space. */
export function uploads(space) {
  if (!uploadLists.has(space)) uploadLists.set(space, h(".list"));
  return uploadLists.get(space);
}

function importFile(space, file, answers = {}) {
  const card = h(".card.stack");
  const show = (state, ...content) => fill(card, meta(h("strong", file.name), state), content);
  async function sendIt() {
    try {
      const told = (done, total) =>
        show(badge("sending"), progress({ step: "Sending", done, total }));
      sent.set(track(await upload(space, file, answers, told)).id, file);
      card.remove();
    } catch (error) {
      const again = () => {
        card.remove();
        importFile(space, file, answers);
      };
      const controls = h(
        ".controls",
        button("Try again", again),
        button("Dismiss", () => card.remove(), "quiet"),
      );
      show(badge("not sent", "red"), h("p.text", { role: "alert" }, error.message), controls);
    }
    unsent--;
  }
  unsent++;
  uploads(space).prepend(show(badge("waiting")));
  queue = queue.then(sendIt);
}

export function importFiles(space, files) {
  for (const file of files) importFile(space, file);
}

const chooseFile = () =>
  new Promise((resolve) => {
    const input = h("input", {
      type: "file",
      onchange: () => resolve(input.files[0]),
      oncancel: () => resolve(),
    });
    input.click();
  });

function question(task, { code, text, choices }) {
  const answer = (value) => async () => {
    // After a reload, the browser no longer has the file.
    const file = sent.get(task.id) ?? (await chooseFile());
    if (!file) return;
    importFile(task.space, file, { ...task.request.answers, [code]: value });
    await dismiss(task);
  };
  return {
    state: badge("needs your answer", "amber"),
    content: [
      h("p.text", text),
      h(
        ".controls",
        choices.map(({ value, label }) => button(label, answer(value), "chip")),
      ),
      h("small.muted", "Nothing has been imported yet."),
    ],
  };
}

function report(space, found) {
  const counted = ["turns", "memories", "links", "events"].filter((name) =>
    Object.values(found[name]).some(Boolean),
  );
  const line = (name) => [
    capital(name),
    ...["imported", "known", "skipped"].map((how) => number(found[name][how])),
  ];
  const skipped = ({ reason, count, examples }) =>
    h(
      "p.muted.text",
      `Skipped ${number(count)}: ${reason}`,
      examples.length > 0 && ` (${examples[0]})`,
    );
  const isPartial = found.incomplete.length > 0;
  return {
    state: isPartial ? badge("only partly imported", "amber") : badge("imported", "green"),
    content: [
      isPartial &&
        h(
          "p.notice.text",
          `${found.incomplete.join(", ")}: cut short or damaged. Importing a whole copy adds the rest.`,
        ),
      table([found.formats.join(", "), "New", "Already known", "Skipped"], counted.map(line)),
      found.withdrawn > 0 &&
        h("p.muted", `Withdrawn, being no longer in it: ${number(found.withdrawn)}.`),
      found.skipped.map(skipped),
      found.warnings.map((warning) => h("p.notice.text", warning)),
      meta(
        h("a", { href: address(space, "about") }, "See what it says about you"),
        h("a", { href: address(space, "threads") }, "See the threads"),
        found.proposed > 0 &&
          h("a", { href: address(space, "review") }, `Review ${number(found.proposed)}`),
      ),
    ],
  };
}

export const importCard = (task) =>
  workCard(task, task.request.name ?? "A file", ({ reply, error }) =>
    reply ? report(task.space, reply) : error.question && question(task, error.question),
  );
