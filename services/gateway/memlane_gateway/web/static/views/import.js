import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { address } from "../lib/view.js";
import { badge, header, meta, table } from "../lib/widgets.js";

// Kept outside the view, so that imports go on while the owner looks elsewhere.
const imports = h(".list", { role: "status" });
let queue = Promise.resolve();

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
  return [
    table([found.formats.join(", "), "New", "Already known", "Skipped"], counted.map(line)),
    found.skipped.map(skipped),
    found.warnings.map((warning) => h("p.notice.text", warning)),
    meta(
      h("a", { href: address(space, "threads") }, "See the threads"),
      found.proposed > 0 &&
        h("a", { href: address(space, "review") }, `Review ${number(found.proposed)}`),
    ),
  ];
}

async function importFile(space, file, show) {
  const bar = h("progress", { value: 0, "aria-label": "Progress" });
  show(badge("sending"), bar);
  try {
    const found = await upload(space, file, (share) => {
      if (share < 1) return (bar.value = share);
      bar.removeAttribute("value");
      show(badge("importing"), bar);
    });
    show(badge("imported", "green"), report(space, found));
  } catch (error) {
    show(badge("failed", "red"), h("p.text", { role: "alert" }, error.message));
  }
}

export function importFiles(space, files) {
  for (const file of files) {
    const card = h(".card.stack");
    const show = (state, ...content) =>
      fill(card, meta(h("strong", file.name), `into ${space}`, state), content);
    show(badge("waiting"));
    imports.prepend(card);
    queue = queue.then(() => importFile(space, file, show));
  }
}

export default function importView(view) {
  function onchange({ target }) {
    importFiles(view.space, [...target.files]);
    target.value = "";
  }
  const zone = h(
    "label.empty.dropzone",
    icon("import"),
    h("h2", "Drop an export anywhere on this page"),
    h(
      "p",
      "A ChatGPT or Claude export as it came, or any file that ",
      h("code", "memlane import"),
      " reads.",
    ),
    h("span.button.primary", "Choose files"),
    h("input.unseen", { type: "file", multiple: true, "aria-label": "Choose files", onchange }),
  );
  const about = "Bring in your history. Importing a file again adds only what is new.";
  return h(".scroll", h(".narrow", header("Import", about), zone, imports));
}
