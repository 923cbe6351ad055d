// Bar charts, and the sums that they show.

import { h } from "../lib/dom.js";

const DAY = 86_400_000;
const MOST_BARS = 70;
const MOST_LABELS = 5;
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

function plot({ labels, values }, format) {
  const top = Math.max(...values);
  const every = Math.ceil(labels.length / MOST_LABELS);
  // A label is wider than its bar, so it needs room on both sides.
  const margin = Math.floor(every / 2);
  const isLabelled = (place) => place % every === margin && place + margin < labels.length;
  const column = (value, place) =>
    h(
      "span",
      { title: `${labels[place]}: ${format(value)}` },
      value > 0 && h("i", { style: { height: `${(100 * value) / top}%` } }),
      isLabelled(place) && h("small", labels[place]),
    );
  return [h("small.muted", format(top)), h(".bars", values.map(column))];
}

/** The bars are plain elements, which are drawn several times sooner than a canvas library loads. */
export function barChart({ title, tone, none }, figures, caption, format) {
  const isBlank = !figures.values.some(Boolean);
  return h(
    "figure.card",
    h("figcaption", h("h2", title), !isBlank && h("span.muted", caption)),
    h(
      `.plot.${tone}`,
      { role: "img", "aria-label": `${title}: ${isBlank ? none : caption}` },
      isBlank ? h("p.muted.overlay", none) : plot(figures, format),
    ),
  );
}
