import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { TIME_ZONE, dollars, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { badge, button, card, header } from "../lib/widgets.js";
import { barChart, series } from "../parts/charts.js";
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
const CHARTS = {
  turns: { title: "Turns", tone: "teal", none: "Nothing was said in this time." },
  memories: { title: "Memories recorded", tone: "violet", none: "None were recorded in this time." },
  spend: { title: "Model spend", tone: "amber", none: "No model was called in this time." },
  recall: {
    title: "Recall latency",
    tone: "blue",
    none: "No search has come through the gateway yet.",
  },
};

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

async function growth(view) {
  const { days } = await view.ask("overview", { timezone: TIME_ZONE, only: "days" });
  const draw = (chart, field, format, unit = "") => {
    const sums = series(days, field, Number(view.params.days));
    const total = sums.values.reduce((sum, value) => sum + value, 0);
    return barChart(chart, sums, `${format(total)}${unit}, by ${sums.per}`, format);
  };
  // A local model has no price, and then tokens are the only measure.
  const priced = days.some((day) => day.cost);
  return [
    draw(CHARTS.turns, "turns", number),
    draw(CHARTS.memories, "memories", number),
    priced ? draw(CHARTS.spend, "cost", dollars) : draw(CHARTS.spend, "tokens", number, " tokens"),
  ];
}

async function recallLatency(view) {
  if (view.session.space)
    return barChart({ ...CHARTS.recall, none: "Metrics need a key for every space." }, latency(""));
  const found = latency(await (await send("GET", "metrics", { signal: view.signal })).text());
  const caption = `median ${found.median}, 95% ${found.p95}, over all spaces`;
  return barChart(CHARTS.recall, found, caption, number);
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
  const growing = view.live(
    slot(() => growth(view)),
    "logged",
  );
  view.watch(["days"], growing.refresh);
  const timing = slot(() => recallLatency(view));
  const running = loading(workers);
  const poll = () => document.hidden || [running, timing].forEach((each) => each.update());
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
    h(".charts", growing, timing),
    card("Sleep reports", [work(["sleep"]), reports], sleepButtons(view)),
    card(
      "Reminders and jobs",
      view.live(loading(jobs)),
      button(
        [icon("plus"), "New reminder"],
        view.form("reminder", (draft) => addReminder(view, draft)),
      ),
    ),
    card("Workers", running),
    card("Parked work", [work(["retry_parked"]), view.live(loading(parked))]),
  );
}
