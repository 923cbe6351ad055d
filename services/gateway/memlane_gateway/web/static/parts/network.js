// The drawing of the graph. What is on it stays put, and what is added gathers around its neighbour.

import { shorten } from "../lib/format.js";
import { colour } from "../lib/theme.js";
import cytoscape from "../vendor/cytoscape.min.js";
import { KINDS, kindColour } from "./memory.js";
import { CELL, Floor, spread } from "./placing.js";

const ENTITIES = ["person", "project"];
// Cools all the way within its steps. A layout that is stopped while hot is left tangled.
const COOLING = { initialTemp: 600, coolingFactor: 0.98, numIter: 300 };
const LARGEST_ZOOM_OF_A_FIT = 1.15;
const SMALLEST_READABLE_ZOOM = 0.6;

const linkId = ({ source, relation, target }) => JSON.stringify([source, relation, target]);

function styles() {
  const font = getComputedStyle(document.body).fontFamily;
  const label = { color: colour("ink"), "font-family": font, "min-zoomed-font-size": 7 };
  const backed = {
    "text-background-color": colour("surface"),
    "text-background-opacity": 0.85,
    "text-background-padding": 2,
  };
  const rule = (selector, style) => ({ selector, style });
  return [
    rule("node", {
      ...label,
      ...backed,
      label: "data(label)",
      width: 16,
      height: 16,
      "font-size": 12,
      "text-valign": "bottom",
      "text-margin-y": 6,
      "text-wrap": "wrap",
      "text-max-width": CELL.width - 8,
      "text-events": "yes",
    }),
    rule("node[?entity]", { width: 32, height: 32, "font-size": 14, "font-weight": 600 }),
    ...[...new Set(Object.values(KINDS))].map((tone) =>
      rule(`node[tone = "${tone}"]`, { "background-color": colour(tone) }),
    ),
    rule("node[?ended]", { opacity: 0.4 }),
    rule("edge", {
      width: "mapData(strength, 0, 1, 0.5, 2.5)",
      "line-color": colour("line-strong"),
    }),
    rule("edge.near", {
      ...label,
      ...backed,
      label: "data(relation)",
      color: colour("muted"),
      "font-size": 11,
      "curve-style": "bezier",
      "line-color": colour("accent"),
      "target-arrow-color": colour("accent"),
      "target-arrow-shape": "triangle",
    }),
    rule("node.chosen", {
      "outline-width": 3,
      "outline-offset": 2,
      "outline-color": colour("accent"),
    }),
  ];
}

export class Network {
  constructor(container, { choose, expand }) {
    const limits = {
      minZoom: 0.05,
      maxZoom: 2.5,
      autounselectify: true,
      boxSelectionEnabled: false,
    };
    this.cy = cytoscape({ container, style: styles(), textureOnViewport: true, ...limits });
    this.cy.on("tap", "node", ({ target }) => choose(target.id()));
    this.cy.on("dbltap", "node", ({ target }) => expand(target.id()));
  }

  get size() {
    return { nodes: this.cy.nodes().length, links: this.cy.edges().length };
  }

  has(id) {
    return this.cy.hasElementWithId(id);
  }

  memory(id) {
    return this.cy.getElementById(id).data("memory");
  }

  /** The links that are drawn from and to a node, each with the memory at its other end. */
  around(id) {
    return this.cy
      .getElementById(id)
      .connectedEdges()
      .map((edge) => edge.data())
      .map((link) => ({
        ...link,
        other: this.memory(link.source === id ? link.target : link.source),
      }));
  }

  #add({ memories, links }, place) {
    const node = (memory) => ({
      position: place(memory),
      data: {
        id: memory.id,
        memory,
        label: shorten(memory.text.replace(/\s+/g, " "), 36).replace(/ \S*…$/, "…"),
        tone: kindColour(memory.kind),
        ended: !memory.in_force,
        entity: ENTITIES.includes(memory.kind),
      },
    });
    const nodes = this.cy.add(memories.filter(({ id }) => !this.has(id)).map(node));
    const edges = links.map((link) => ({ ...link, id: linkId(link) }));
    this.cy.add(edges.filter(({ id }) => !this.has(id)).map((data) => ({ group: "edges", data })));
    return nodes;
  }

  /** Starts afresh. The forces begin from a spiral, so the same graph gives the same picture. */
  show(found) {
    this.cy.elements().remove();
    if (!found.memories.length) return;
    const start = new Floor();
    const nodes = this.#add(found, () => start.take({ x: 0, y: 0 }));
    this.cy.layout({ name: "cose", animate: false, fit: false, ...COOLING }).run();
    const wanted = spread(
      nodes.map((node) => node.position()),
      this.cy.resize().width() / this.cy.height() || 1,
    );
    const floor = new Floor();
    nodes.positions((_, index) => floor.take(wanted[index]));
    this.fit();
  }

  /** Adds what is new around a node, and gives how many nodes that was. */
  grow(id, found) {
    const node = this.cy.getElementById(id);
    const floor = new Floor(this.cy.nodes().map((each) => each.position()));
    const added = this.#add(found, () => floor.take(node.position()));
    if (added.length) this.fit(added.union(node));
    return added.length;
  }

  /** Makes the drawing hold exactly this, without moving what stays. Gives whether it changed. */
  match(found) {
    const state = () =>
      JSON.stringify(this.cy.elements().map((each) => [each.id(), each.data("memory")?.status]));
    const before = state();
    const kept = new Set([...found.memories.map(({ id }) => id), ...found.links.map(linkId)]);
    this.cy
      .elements()
      .filter((each) => !kept.has(each.id()))
      .remove();
    const floor = new Floor(this.cy.nodes().map((each) => each.position()));
    const near = ({ id }) => {
      const ends = found.links.filter(({ source, target }) => id === source || id === target);
      const drawn = ends
        .flatMap(({ source, target }) => [source, target])
        .find((end) => this.has(end));
      return drawn ? this.cy.getElementById(drawn).position() : { x: 0, y: 0 };
    };
    const added = this.#add(found, (memory) => floor.take(near(memory)));
    for (const memory of found.memories)
      this.cy.getElementById(memory.id).data({ memory, ended: !memory.in_force });
    if (added.length) this.fit();
    return before !== state();
  }

  mark(id) {
    this.cy.elements(".chosen, .near").removeClass("chosen near");
    const node = this.cy.getElementById(id).addClass("chosen");
    node.connectedEdges().addClass("near");
    const [{ x, y }, seen] = [node.position(), this.cy.extent()];
    if (x < seen.x1 || x > seen.x2 || y < seen.y1 || y > seen.y2) this.cy.center(node);
  }

  /** Zooms in on a node, if labels are too small to be drawn. */
  approach(id) {
    if (this.cy.zoom() < SMALLEST_READABLE_ZOOM) this.fit(this.cy.getElementById(id));
  }

  fit(elements = this.cy.elements()) {
    this.cy.resize().fit(elements, 28);
    if (this.cy.zoom() > LARGEST_ZOOM_OF_A_FIT)
      this.cy.zoom(LARGEST_ZOOM_OF_A_FIT).center(elements);
  }

  zoom(factor) {
    const middle = { x: this.cy.width() / 2, y: this.cy.height() / 2 };
    this.cy.zoom({ level: this.cy.zoom() * factor, renderedPosition: middle });
  }

  restyle() {
    this.cy.style(styles());
  }

  destroy() {
    this.cy.destroy();
  }
}
