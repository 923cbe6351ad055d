// Signs in, then shows the view that the address names. Each view is a module, loaded on first use.

import { fill } from "./lib/dom.js";
import { followSpace } from "./lib/news.js";
import { View, address, readAddress } from "./lib/view.js";
import { failure } from "./lib/widgets.js";
import { Frame, VIEWS } from "./parts/frame.js";
import { session } from "./parts/sign-in.js";

const link = () => new URLSearchParams(location.hash.slice(1));
let frame;
let view;

async function route() {
  let { space, name, params } = readAddress();
  if (!space || !VIEWS.has(name)) {
    space ??= frame.session.space ?? localStorage.getItem("space") ?? "default";
    name = "search";
    history.replaceState(null, "", address(space, name, params));
  }
  if (view?.space === space && view.name === name) return view.move(params);
  view?.leave();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const shown = (view = new View({ session: frame.session, space, name, params }));
  localStorage.setItem("space", space);
  frame.show(space, name);
  followSpace(space);
  const module = await import(`./views/${name}.js`).catch((error) => ({
    default: () => failure(error, () => location.reload()),
  }));
  if (shown !== view) return;
  fill(frame.main, module.default(view)).dataset.view = name;
  (frame.main.querySelector("[data-focus]") ?? frame.main).focus({ preventScroll: true });
}

function acceptDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.dataset.drop = `Drop to import into ${view.space}`;
  });
  addEventListener(
    "dragleave",
    (event) => event.relatedTarget || delete document.body.dataset.drop,
  );
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    delete document.body.dataset.drop;
    const [files, { space }] = [[...event.dataTransfer.files], view];
    (await import("./views/import.js")).importFiles(space, files);
    location.hash = address(space, "import");
  });
}

const { login: token, space } = Object.fromEntries(link());
if (token) history.replaceState(null, "", space ? address(space, "search") : location.pathname);
// A link that is opened in this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => (link().has("login") ? location.reload() : frame && route()));
frame = new Frame(await session(token));
addEventListener("unauthorised", () => location.reload());
acceptDrops();
route();
