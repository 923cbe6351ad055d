// The drawing of the graph. What is on it stays put, and what is added gathers around its neighbour.

import { shorten } from "../lib/format.js";
import { colour } from "../lib/theme.js";
import cytoscape from "../vendor/cytoscape.min.js";
import { KINDS, kindColour } from "./memory.js";

const ENTITIES = ["person", "project"];
// The room that a node and its label need.
const CELL = { width: 150, height: 84 };
const LARGEST_ZOOM_OF_A_FIT = 1.15;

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
      "text-max-width": CELL.width - 20,
      "text-events": "yes",
    }),
    rule("node[?entity]", { width: 32, height: 32, "font-size": 14, "font-weight": 600 }),
    ...[...new Set(Object.values(KINDS))].map((tone) =>
      rule(`node[tone = "${tone}"]`, { "background-color": colour(tone) }),
    ),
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

const cellOf = ({ x, y }) => `${Math.round(x / CELL.width)} ${Math.round(y / CELL.height)}`;

/** Free places, nearest to `centre` first, along a sunflower's spiral. */
function* places(centre, taken) {
  for (let step = 2; ; step++) {
    const [radius, angle] = [0.6 * Math.sqrt(step), step * 2.39996];
    const x = centre.x + CELL.width * radius * Math.cos(angle);
    const y = centre.y + CELL.height * radius * Math.sin(angle);
    const close = (other) =>
      Math.abs(other.x - x) < CELL.width * 0.9 && Math.abs(other.y - y) < CELL.height * 0.8;
    const around = [-1, 0, 1].flatMap((across) =>
      [-1, 0, 1].flatMap(
        (down) =>
          taken.get(cellOf({ x: x + across * CELL.width, y: y + down * CELL.height })) ?? [],
      ),
    );
    if (around.some(close)) continue;
    taken.set(cellOf({ x, y }), [...(taken.get(cellOf({ x, y })) ?? []), { x, y }]);
    yield { x, y };
  }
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
      position: place(),
      data: {
        id: memory.id,
        memory,
        label: shorten(memory.text, 44),
        tone: kindColour(memory.kind),
        entity: ENTITIES.includes(memory.kind),
      },
    });
    const nodes = this.cy.add(memories.filter(({ id }) => !this.has(id)).map(node));
    const edges = links.map((link) => ({
      ...link,
      id: JSON.stringify([link.source, link.relation, link.target]),
    }));
    this.cy.add(edges.filter(({ id }) => !this.has(id)).map((data) => ({ group: "edges", data })));
    return nodes;
  }

  /** Starts afresh. The layout begins from the spiral, so the same graph gives the same picture. */
  show(found) {
    this.cy.elements().remove();
    const free = places({ x: 0, y: 0 }, new Map());
    this.#add(found, () => free.next().value);
    const forces = {
      idealEdgeLength: 70,
      nodeRepulsion: 12000,
      componentSpacing: 60,
      numIter: 300,
    };
    this.cy
      .layout({
        name: "cose",
        animate: false,
        fit: false,
        nodeDimensionsIncludeLabels: true,
        ...forces,
      })
      .run();
    this.fit();
  }

  /** Adds what is new around a node, and gives how many nodes that was. */
  grow(id, found) {
    const node = this.cy.getElementById(id);
    const taken = Map.groupBy(
      this.cy.nodes().map((each) => each.position()),
      cellOf,
    );
    const free = places(node.position(), taken);
    const added = this.#add(found, () => free.next().value);
    if (added.length) this.fit(added.union(node));
    return added.length;
  }

  mark(id) {
    this.cy.elements(".chosen, .near").removeClass("chosen near");
    const node = this.cy.getElementById(id).addClass("chosen");
    node.connectedEdges().addClass("near");
    const [{ x, y }, seen] = [node.position(), this.cy.extent()];
    if (x < seen.x1 || x > seen.x2 || y < seen.y1 || y > seen.y2) this.cy.center(node);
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
