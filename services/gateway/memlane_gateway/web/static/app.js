// Signs in, then shows the view that the address names. Each view is a module, loaded on first use.

import { closeDialogs } from "./lib/dialog.js";
import { fill } from "./lib/dom.js";
import { isMissingModule } from "./lib/modules.js";
import { followSpace } from "./lib/news.js";
import { updateSlots } from "./lib/slots.js";
import { SPACE_NAME, View, address, readAddress } from "./lib/view.js";
import { failure, toast, toasts } from "./lib/widgets.js";
import { Frame, VIEWS } from "./parts/frame.js";
import { session } from "./parts/sign-in.js";

const link = () => new URLSearchParams(location.hash.slice(1));
let frame;
let view;

async function route() {
  let { space, name, params } = readAddress();
  const isUsable = (each) =>
    SPACE_NAME.test(each ?? "") && [null, each].includes(frame.session.space);
  const refused = !isUsable(space) && space;
  if (!isUsable(space) || !VIEWS.has(name)) {
    space = [space, frame.session.space, localStorage.getItem("space"), "default"].find(isUsable);
    [name, params] = ["about", {}];
    history.replaceState(null, "", address(space, name));
  }
  if (view?.space !== space) fill(toasts);
  if (refused) toast(`There is no space ${refused} that you can open, so this is ${space}.`, "bad");
  if (view?.space === space && view.name === name) return view.move(params);
  view?.leave();
  closeDialogs();
  const shown = (view = new View({ session: frame.session, space, name, params }));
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
    (await import("./parts/importing.js")).importFiles(space, files);
    location.hash = address(space, "import");
  });
}

const { login: token, space } = Object.fromEntries(link());
if (token) history.replaceState(null, "", space ? address(space, "about") : location.pathname);
// A link that is opened in this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => (link().has("login") ? location.reload() : frame && route()));
frame = new Frame(await session(token));
addEventListener("unauthorised", () => location.reload());
for (const news of ["resumed", "erased"]) addEventListener(news, () => updateSlots(document.body));
acceptDrops();
await route();
// The two large libraries are fetched while the owner reads the first view.
setTimeout(() => {
  for (const part of ["conversation", "network"]) import(`./parts/${part}.js`).catch(isMissingModule);
}, 1000);
