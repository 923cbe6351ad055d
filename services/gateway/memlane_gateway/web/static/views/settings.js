import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { button, card, header } from "../lib/widgets.js";
import { erase } from "../parts/erase.js";
import { keys, newKey, newSpace, spaces } from "../parts/settings/access.js";
import { modelSettings } from "../parts/settings/model.js";
import { spaceSettings } from "../parts/settings/space.js";

export default function settings(view) {
  const eraseSpace = () =>
    erase(
      view,
      `the space ${view.space}`,
      { everything: true },
      () => (location.hash = view.href("about")),
    );
  const add = (label, work) => button([icon("plus"), label], work);
  const ownsAll = !view.session.space;
  return h(
    ".scroll",
    h(
      ".narrow.stack",
      header(
        "Settings",
        ownsAll ? "" : "The model, the keys and the other spaces need a key for every space.",
      ),
      ownsAll && card("For every space", modelSettings(view)),
      card(`For the space ${view.space}`, view.live(slot(() => spaceSettings(view)))),
      ownsAll && [
        card(
          "Keys",
          view.live(slot(() => keys(view))),
          add("New key", () => newKey(view)),
        ),
        card("Spaces", view.live(spaces(view)), add("New space", newSpace)),
      ],
      h(".controls", button([icon("erase"), "Erase this space"], eraseSpace, "quiet.end")),
    ),
  );
}
