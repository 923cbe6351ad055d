import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { header } from "../lib/widgets.js";
import { importCard, importFiles, uploads } from "../parts/importing.js";
import { workList } from "../parts/work.js";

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
      "An export from ChatGPT, Claude, Gemini, WhatsApp, Telegram or another app, as it came. ",
      "Documents work too, and so does a zipped folder of notes.",
    ),
    h("span.button.primary", "Choose files"),
    h("input.unseen", { type: "file", multiple: true, "aria-label": "Choose files", onchange }),
  );
  const about = "Bring in your history. Importing a file again adds only what is new.";
  const imports = h(".stack", uploads(view.space), workList(view, ["import"], importCard));
  return h(".scroll", h(".narrow", header("Import", about), zone, imports));
}
