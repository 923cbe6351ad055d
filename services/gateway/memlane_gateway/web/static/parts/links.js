// A memory's links, and adding and removing them.

import { dialog } from "../lib/dialog.js";
import { h, throttled } from "../lib/dom.js";
import { shorten } from "../lib/format.js";
import { slot } from "../lib/slots.js";
import { button, field, meta, section, suggesting, toast } from "../lib/widgets.js";

const RELATIONS = ["about", "caused_by", "depends_on", "contradicts", "part_of"];
const LISTED = 20;

export function linkForm(view, memory) {
  const search = h("input", { type: "search", oninput: throttled(() => found.refresh(), 200) });
  const choice = ({ id, text }) =>
    h(
      "label.switch",
      h("input", { type: "radio", name: "target", value: id }),
      h("span.text", { dir: "auto" }, shorten(text, 140)),
    );
  const found = slot(async () => {
    const query = search.value.trim() || memory.text.slice(0, 500);
    const { hits } = await view.ask("recall", { query, types: ["memory"], limit: 7 });
    const others = hits.filter(({ id }) => id !== memory.id);
    return others.length ? others.map(choice) : h("p.muted", "No other memory matches.");
  });
  return dialog({
    title: `Link “${shorten(memory.text, 80)}”`,
    body: [
      field("Find the other memory", search),
      found,
      field("Relation", suggesting({ name: "relation", value: "about" }, RELATIONS)),
    ],
    confirm: "Link",
    async submit({ target, relation }) {
      if (!target) throw new Error("Choose the memory to link it to.");
      await view.tell("link", { source: memory.id, target, relation });
      toast("Linked.");
    },
  });
}

export async function linksOf(view, memory) {
  const { id } = memory;
  const found = await view.ask("neighbours", { id, limit: LISTED });
  const line = ({ source, target, relation }) => {
    const other = found.memories.find((each) => each.id === (source === id ? target : source));
    const unlink = async () => {
      await view.tell("unlink", { source, target, relation });
      toast("Unlinked.");
    };
    return h(
      ".linked",
      meta(source === id ? `${relation} →` : `← ${relation}`),
      h("a.text", { href: view.here({ memory: other.id }), dir: "auto" }, shorten(other.text, 140)),
      button("Unlink", unlink, "link.end", { "data-key": `${source} ${relation} ${target}` }),
    );
  };
  const own = found.links.filter(({ source, target }) => source === id || target === id);
  const graph = h(
    "a",
    { href: view.href("graph", { from: id }) },
    found.more ? "See all in the graph" : "See in the graph",
  );
  return section(
    "Links",
    own.map(line),
    meta(
      button("Link to another memory", () => linkForm(view, memory), "link", {
        "data-key": "link",
      }),
      own.length > 0 && graph,
    ),
  );
}
