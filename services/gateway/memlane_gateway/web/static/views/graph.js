import { fill, h } from "../lib/dom.js";
import { count, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { attempt, button, empty, header, meta, prose, section, toast } from "../lib/widgets.js";
import { linkForm } from "../parts/links.js";
import { kindBadge, standing } from "../parts/memory.js";

const AT_FIRST = 30;
const AT_A_TIME = 25;
const LARGEST_WALK = 1000;
const LISTED = 100;

// Not a plain import, so that the view's first request does not wait for the library.
const drawing = import("../parts/network.js");

class Explorer {
  canvas = h(".canvas", {
    role: "img",
    "aria-label": "The graph. The panel beside it lists the same.",
  });
  panel = h("aside.panel.stack", { "aria-label": "Details", tabindex: -1 });
  counts = h("span");
  #limits = new Map();
  #exhausted = new Set();
  #chosen = null;
  /** The start of what is drawn, or undefined if nothing is. */
  #origin;

  constructor(view) {
    this.view = view;
    this.loading = drawing.then(({ Network }) => {
      if (view.signal.aborted) return;
      const expand = (id) => attempt(() => this.expand(id));
      this.network = new Network(this.canvas, { choose: (id) => this.choose(id), expand });
      view.on("themechange", () => this.network.restyle());
      view.signal.addEventListener("abort", () => this.network.destroy());
    });
  }

  /** Draws the memory in the address with its neighbours, or else the best connected. */
  async load() {
    const { from = null } = this.view.params;
    const asking = this.view.ask("neighbours", { id: from, depth: from ? 1 : 2, limit: AT_FIRST });
    const [found] = await Promise.all([asking, this.loading]).catch((error) => {
      if (error.code === 404) this.#start(from, { memories: [] });
      throw error;
    });
    this.view.signal.throwIfAborted();
    const isDrawn = from === this.#origin && found.memories.length > 0;
    return isDrawn ? this.#catchUp(found) : this.#start(from, found);
  }

  /** Repeats the expansions, and changes the drawing only where memory has changed. */
  async #catchUp(found) {
    const again = ([id, limit]) =>
      this.view.ask("neighbours", { id, limit }).catch((error) => {
        if (error.code !== 404) throw error;
        return { memories: [], links: [] };
      });
    const walks = [found, ...(await Promise.all([...this.#limits].map(again)))];
    const once = (name, key) => [
      ...new Map(walks.flatMap((walk) => walk[name]).map((each) => [key(each), each])).values(),
    ];
    const links = once(
      "links",
      ({ source, relation, target }) => `${source} ${target} ${relation}`,
    );
    if (!this.network.match({ memories: once("memories", ({ id }) => id), links })) return null;
    this.#count();
    if (this.#chosen && this.network.has(this.#chosen)) this.choose(this.#chosen);
    else this.#introduce(found);
    return null;
  }

  #introduce({ memories }) {
    this.#chosen = null;
    if (this.#origin) this.choose(memories[0].id);
    else this.#offer("Best connected", memories.slice(0, AT_FIRST / 5), (id) => this.choose(id));
  }

  #start(from, found) {
    if (!this.network) return null;
    this.#origin = found.memories.length ? from : undefined;
    this.#limits.clear();
    this.#exhausted.clear();
    this.network.show(found);
    this.#count();
    if (!found.memories.length) {
      fill(this.panel);
      const help =
        "Sleep links memories to the people and projects they mention, and assistants add links too.";
      return empty("graph", "No links yet", help);
    }
    this.#introduce(found);
    return null;
  }

  #count() {
    const { nodes, links } = this.network.size;
    fill(this.counts, `${count(nodes, "memory", "memories")}, ${count(links, "link")}`);
  }

  #entry(memory, choose, note) {
    const content = [
      h("span.text", { dir: "auto" }, shorten(memory.text, 120)),
      meta(kindBadge(memory.kind), note),
    ];
    return button(content, () => choose(memory.id), "row", { "data-item": true });
  }

  #offer(title, memories, choose) {
    const hint = h("p.muted", "Click a node to read it. Double-click to add its neighbours.");
    fill(
      this.panel,
      hint,
      section(
        title,
        h(
          ".list",
          memories.map((memory) => this.#entry(memory, choose)),
        ),
      ),
    );
  }

  async find(query) {
    const { hits } = await this.view.ask("recall", { query, types: ["memory"], limit: 8 });
    if (!hits.length) return toast("No memory matches.");
    this.#offer("Start from", hits, (from) =>
      from === this.view.params.from ? this.choose(from) : this.view.go({ from }),
    );
    this.panel.querySelector("button").focus();
  }

  choose(id) {
    const { network, view } = this;
    const memory = network.memory(id);
    const links = network.around(id);
    const entry = ({ other, relation, source }) =>
      this.#entry(
        other,
        (next) => {
          this.choose(next);
          network.approach(next);
        },
        source === id ? `${relation} →` : `← ${relation}`,
      );
    const hadFocus = this.panel.contains(document.activeElement);
    this.#chosen = id;
    network.mark(id);
    fill(
      this.panel,
      meta(kindBadge(memory.kind), standing(memory), memory.project),
      h(".claim", prose(memory.text)),
      h(
        ".controls",
        !this.#exhausted.has(id) && button("Expand", () => this.expand(id), "primary"),
        memory.in_force && button("Link", () => linkForm(view, memory)),
        h("a.button", { href: view.here({ from: id }) }, "Start here"),
        h("a.button", { href: view.href("memories", { memory: id }) }, "Open"),
      ),
      section(
        `${count(links.length, "link")} shown${links.length > LISTED ? `; the last ${LISTED}` : ""}`,
        h(".list", links.slice(-LISTED).map(entry)),
      ),
    );
    this.panel.scrollTop = 0;
    if (hadFocus) this.panel.querySelector(".controls > *").focus({ preventScroll: true });
  }

  /** Adds the next strongest neighbours, a few at a time so that a hub stays readable. */
  async expand(id) {
    const drawn = this.#limits.get(id) ?? this.network.around(id).length + 1;
    const limit = Math.min(drawn + AT_A_TIME, LARGEST_WALK);
    const found = await this.view.ask("neighbours", { id, limit });
    this.#limits.set(id, limit);
    if (!found.more || limit === LARGEST_WALK) this.#exhausted.add(id);
    if (!this.network.grow(id, found) && !found.more) toast("All its neighbours are shown.");
    this.#count();
    this.choose(id);
  }
}

export default function graph(view) {
  const explorer = new Explorer(view);
  const overlay = view.live(slot(() => explorer.load(), ".overlay"));
  view.watch(["from"], overlay.refresh);
  const query = h("input", {
    type: "search",
    required: true,
    "aria-label": "Find a memory",
    placeholder: "Find a person, project or memory",
  });
  function onsubmit(event) {
    event.preventDefault();
    attempt(() => explorer.find(query.value));
  }
  const steer = h(
    ".steer",
    meta(explorer.counts),
    button("+", () => explorer.network.zoom(1.4), "square", { "aria-label": "Zoom in" }),
    button("−", () => explorer.network.zoom(1 / 1.4), "square", { "aria-label": "Zoom out" }),
    button("Fit", () => explorer.network.fit()),
  );
  const finder = h("form.searchbox", { onsubmit }, icon("search"), query);
  return [
    header("Graph", "People, projects and what is known about them.", finder),
    h(".explorer", h(".stage", explorer.canvas, overlay, steer), explorer.panel),
  ];
}
