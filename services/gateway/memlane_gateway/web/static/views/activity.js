import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { TIME_ZONE, dollars, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { badge, button, card, header } from "../lib/widgets.js";
import { BarChart, series } from "../parts/charts.js";
import { filter } from "../parts/filter.js";
import { addReminder, jobs } from "../parts/jobs.js";
import { latency } from "../parts/latency.js";
import { parked, sleepButtons, sleepOutcome, sleeps } from "../parts/sleep.js";
import { erasedCounts, workCard, workList, workName } from "../parts/work.js";
import { workers } from "../parts/workers.js";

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
    await recall.draw(found, `median ${found.median}, 95% ${found.p95}, over all spaces`, number);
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

function outcome({ operation, state, reply }) {
  if (state === "failed") return null;
  if (!reply)
    return {
      state: badge("ended"),
      content: "Its report is withheld, because something was erased.",
    };
  if (operation !== "erase") return sleepOutcome(reply);
  return { state: badge("done", "green"), content: h("p", `Erased ${erasedCounts(reply)}.`) };
}

export default function activity(view) {
  const loading = (part) => slot(() => part(view), ".stack");
  const work = (operations) =>
    workList(view, operations, (task) => workCard(task, workName(task), outcome));
  const reports = view.live(loading(sleeps));
  view.watch(["reports"], reports.refresh);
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
    work(["erase"]),
    drawn.element,
    card("Sleep reports", [work(["sleep"]), reports], sleepButtons(view)),
    card(
      "Reminders and jobs",
      view.live(loading(jobs)),
      button([icon("plus"), "New reminder"], () => addReminder(view)),
    ),
    card("Workers", running),
    card("Parked work", [work(["retry_parked"]), view.live(loading(parked))]),
  );
}
