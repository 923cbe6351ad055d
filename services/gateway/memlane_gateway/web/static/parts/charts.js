// Bar charts, and the sums that they show.

import { h } from "../lib/dom.js";
import { colour } from "../lib/theme.js";

const library = import("../vendor/chart.min.js");
const DAY = 86_400_000;
const MOST_BARS = 70;
const label = (options) => new Intl.DateTimeFormat(undefined, { timeZone: "UTC", ...options });
// Calendar days are held as UTC midnights, where every day is as long as the next.
const PERIODS = [
  {
    name: "day",
    days: 1,
    start: (date) => +date,
    label: label({ month: "short", day: "numeric" }),
  },
  {
    name: "week",
    days: 7,
    start: (date) => date - ((date.getUTCDay() + 6) % 7) * DAY,
    label: label({ month: "short", day: "numeric" }),
  },
  {
    name: "month",
    days: 31,
    start: (date) => Date.UTC(date.getUTCFullYear(), date.getUTCMonth()),
    label: label({ month: "short", year: "numeric" }),
  },
  {
    name: "year",
    days: 366,
    start: (date) => Date.UTC(date.getUTCFullYear()),
    label: label({ year: "numeric" }),
  },
];

/** Sums a field of the overview's days over the last `span` days (default: all), in even periods. */
export function series(days, field, span) {
  const now = new Date();
  const today = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
  const counted = days
    .filter((each) => each[field])
    .map((each) => [new Date(each.day), each[field]]);
  const first = span
    ? today - (span - 1) * DAY
    : Math.min(counted[0]?.[0] ?? today, today - 13 * DAY);
  const period =
    PERIODS.find(({ days }) => (today - first) / DAY / days <= MOST_BARS) ?? PERIODS.at(-1);
  const sums = new Map();
  for (
    let start = period.start(new Date(first));
    start <= today;
    start = period.start(new Date(start + period.days * DAY))
  ) {
    sums.set(start, 0);
  }
  for (const [date, value] of counted) {
    const start = period.start(date);
    if (date >= first && sums.has(start)) sums.set(start, sums.get(start) + value);
  }
  return {
    per: period.name,
    labels: [...sums.keys()].map((start) => period.label.format(start)),
    values: [...sums.values()],
  };
}

/** One chart, which keeps its canvas from one set of figures to the next. */
export class BarChart {
  #canvas = h("canvas", { role: "img" });
  #caption = h("span.muted");
  #none = h("p.muted.overlay", { hidden: true });
  #chart;

  constructor(view, title, tone, none) {
    Object.assign(this, { view, title, tone });
    this.#none.append(none);
    this.element = h(
      "figure.card",
      h("figcaption", h("h2", title), this.#caption),
      h(".plot", this.#canvas, this.#none),
    );

    view.on("themechange", () => this.shown && this.#paint(...this.shown));
    view.signal.addEventListener("abort", () => this.#chart?.destroy());
  }

  async draw(...figures) {
    if (JSON.stringify(figures) === JSON.stringify(this.shown)) return;
    this.shown = figures;
    await this.#paint(...figures);
  }

  async #paint({ labels, values }, caption, format) {
    await library;
    if (this.view.signal.aborted) return;
    const blank = !values.some(Boolean);
    this.#caption.textContent = blank ? "" : caption;
    this.#canvas.ariaLabel = `${this.title}: ${caption}`;
    this.#none.hidden = !blank;
    this.#chart?.destroy();
    if (blank) return;
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.color = colour("muted");
    const whole = values.every(Number.isInteger) ? { precision: 0 } : {};
    this.#chart = new Chart(this.#canvas, {
      type: "bar",
      data: {
        labels,
        datasets: [{ data: values, backgroundColor: colour(this.tone), borderRadius: 3 }],
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: {
          legend: { display: false },
          tooltip: { callbacks: { label: ({ raw }) => format(raw) } },
        },
        scales: {
          x: {
            grid: { display: false },
            ticks: { maxRotation: 0, maxTicksLimit: 6, sampleSize: 6 },
          },
          y: {
            border: { display: false },
            grid: { color: colour("line") },
            ticks: { maxTicksLimit: 4, callback: format, ...whole },
          },
        },
      },
    });
  }
}
