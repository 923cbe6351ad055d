// Where the graph's nodes go, so that no label covers another.

/** The room that a node and its label need. */
export const CELL = { width: 132, height: 68 };
const ROOM_PER_NODE = 2.2 * CELL.width * CELL.height;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const NEIGHBOURING = [-1, 0, 1].flatMap((across) => [-1, 0, 1].map((down) => [across, down]));

const cellOf = ({ x, y }, across = 0, down = 0) =>
  `${Math.floor(x / CELL.width) + across} ${Math.floor(y / CELL.height) + down}`;
const overlap = (a, b) => Math.abs(a.x - b.x) < CELL.width && Math.abs(a.y - b.y) < CELL.height;

/** The places that are taken. */
export class Floor {
  #taken;

  constructor(places = []) {
    this.#taken = Map.groupBy(places, (place) => cellOf(place));
  }

  #isFree(place) {
    const inCell = (offset) => this.#taken.get(cellOf(place, ...offset)) ?? [];
    return !NEIGHBOURING.some((offset) => inCell(offset).some((other) => overlap(place, other)));
  }

  /** Takes the first free place on a sunflower's spiral around `wanted`. */
  take(wanted) {
    for (let step = 0; ; step++) {
      const [radius, angle] = [0.35 * Math.sqrt(step), step * GOLDEN_ANGLE];
      const x = wanted.x + CELL.width * radius * Math.cos(angle);
      const y = wanted.y + CELL.height * radius * Math.sin(angle);
      if (!this.#isFree({ x, y })) continue;
      const cell = cellOf({ x, y });
      this.#taken.set(cell, [...(this.#taken.get(cell) ?? []), { x, y }]);
      return { x, y };
    }
  }
}

/** Stretches a layout to the shape of the stage, `aspect`, and to the room its labels need. */
export function spread(places, aspect) {
  const measure = (axis) => {
    const values = places.map((place) => place[axis]);
    const least = Math.min(...values);
    const extent = Math.max(...values) - least || 1;
    return { extent, shares: values.map((value) => (value - least) / extent) };
  };
  const axes = [measure("x"), measure("y")];
  const isWide = axes[0].extent > axes[1].extent;
  const [across, down] = isWide === aspect > 1 ? axes : axes.toReversed();
  const height = Math.sqrt((places.length * ROOM_PER_NODE) / aspect);
  return places.map((_, n) => ({
    x: across.shares[n] * height * aspect,
    y: down.shares[n] * height,
  }));
}
