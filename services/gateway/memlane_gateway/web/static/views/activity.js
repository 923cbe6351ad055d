import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { TIME_ZONE, dollars, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { button, header } from "../lib/widgets.js";
import { BarChart, series } from "../parts/charts.js";
import { erase } from "../parts/erase.js";
import { filter } from "../parts/filter.js";
import { latency } from "../parts/latency.js";
import { jobs, parked, sleepButtons, sleeps, workers } from "../parts/upkeep.js";

// Lag and latency change without an event in the log.
const POLL_MILLISECONDS = 5000;
const SPANS = [
  ["", "All time"],
  ["365", "Past year"],
  ["90", "Past 90 days"],
  ["30", "Past 30 days"],
];

async function tiles(view) {
  const space = await view.ask("describe");
  const tile = (name, label, value) =>
    h(
      "a.card.tile",
      { href: view.href(name), "data-key": label },
      h("span.muted", label),
      h("strong", number(value)),
    );
  return [
    tile("search", "Turns", space.turns),
    tile("threads", "Threads", space.threads),
    tile("memories", "Memories", space.memories),
    tile("review", "Waiting for you", space.pending),
  ];
}

function charts(view) {
  const turns = new BarChart(view, "Turns", "teal", "Nothing was said in this time.");
  const memories = new BarChart(
    view,
    "Memories recorded",
    "violet",
    "None were recorded in this time.",
  );
  const spend = new BarChart(view, "Model spend", "amber", "No model was called in this time.");
  const recall = new BarChart(
    view,
    "Recall latency",
    "blue",
    view.session.space
      ? "Metrics need a key for every space."
      : "No search has come through the gateway yet.",
  );
  const growth = slot(async () => {
    const { days } = await view.ask("overview", { timezone: TIME_ZONE });
    const draw = (chart, field, format, unit = "") => {
      const sums = series(days, field, Number(view.params.days));
      const total = sums.values.reduce((sum, value) => sum + value, 0);
      return chart.draw(sums, `${format(total)}${unit}, by ${sums.per}`, format);
    };
    // A local model has no price, and then tokens are the only measure.
    const priced = days.some((day) => day.cost);
    await Promise.all([
      draw(turns, "turns", number),
      draw(memories, "memories", number),
      priced ? draw(spend, "cost", dollars) : draw(spend, "tokens", number, " tokens"),
    ]);
  });
  const timing = slot(async () => {
    const metrics = view.session.space
      ? ""
      : await (await send("GET", "metrics", { signal: view.signal })).text();
    const found = latency(metrics);
    await recall.draw(found, `median ${found.median}, 95% ${found.p95}`, number);
  });
  view.watch(["days"], growth.refresh);
  view.live(growth, "logged");
  return {
    timing,
    element: [
      growth,
      timing,
      h(
        ".charts",
        [turns, memories, spend, recall].map((chart) => chart.element),
      ),
    ],
  };
}

export default function activity(view) {
  const loading = (part) => slot(() => part(view), ".stack");
  const card = (title, content, controls) =>
    h(
      "section.card.stack",
      h("header.pane-head", h("h2", title), h(".controls", controls)),
      content,
    );
  const eraseSpace = () =>
    erase(view, "space", { everything: true }, () => (location.hash = view.href("search")));
  const drawn = charts(view);
  const running = loading(workers);
  const poll = () => document.hidden || [running, drawn.timing].forEach((each) => each.update());
  const timer = setInterval(poll, POLL_MILLISECONDS);
  view.signal.addEventListener("abort", () => clearInterval(timer));
  return h(
    ".scroll.stack",
    header(
      "Activity",
      "How the memory grows, and what the workers are doing.",
      filter(view, "days", "Period", () => SPANS),
    ),
    view.live(
      slot(() => tiles(view), ".tiles"),
      "logged",
    ),
    drawn.element,
    card("Sleep reports", view.live(loading(sleeps)), sleepButtons(view)),
    card("Jobs", view.live(loading(jobs))),
    card("Workers", running),
    card("Parked work", view.live(loading(parked))),
    h(".controls", button([icon("erase"), "Erase this space"], eraseSpace, "quiet.end")),
  );
}
