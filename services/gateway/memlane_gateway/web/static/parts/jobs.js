// Scheduled jobs, and adding a reminder.

import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { TIME_ZONE, capital, moment, shorten } from "../lib/format.js";
import { badge, button, field, select, table, textarea, toast } from "../lib/widgets.js";
import { isUndelivered } from "./notices.js";

const BUILT_IN = ["sleep", "extract", "upkeep"];
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const REPEATS = [
  ["", "Once"],
  ["daily", "Every day at that time"],
  ["weekly", "Every week on that weekday"],
  ["monthly", "Every month on that day"],
];

function schedule(at, repeat) {
  const days = {
    daily: "* * *",
    weekly: `* * ${WEEKDAYS[at.getDay()]}`,
    monthly: `${at.getDate()} * *`,
  };
  return repeat
    ? { cron: `${at.getMinutes()} ${at.getHours()} ${days[repeat]}` }
    : { at: at.toISOString() };
}

export function addReminder(view, draft) {
  return dialog({
    title: "New reminder",
    body: [
      field("Text", textarea("text", "", { required: true, rows: 2 })),
      h(
        ".pair",
        field(
          "When",
          h("input", { name: "at", type: "datetime-local", required: true }),
          `In ${TIME_ZONE}.`,
        ),
        field("Repeat", select("Repeat", REPEATS, "", null, { name: "repeat" })),
      ),
    ],
    confirm: "Add",
    draft,
    async submit({ text, at, repeat }) {
      await view.tell("add_job", { text, timezone: TIME_ZONE, ...schedule(new Date(at), repeat) });
      toast("The reminder is set.");
    },
  });
}

function next(job) {
  if (isUndelivered(job)) return badge(`due since ${moment(job.last_due)}`, "amber");
  return job.status === "active"
    ? (moment(job.next_due) ?? "Nothing is waiting")
    : badge(job.status);
}

export async function jobs(view) {
  const listed = await view.ask("list_jobs");
  function line(job) {
    const { id, status } = job;
    const pause = () => view.tell("pause_job", { id, paused: status !== "paused" });
    const remove = () =>
      dialog({
        title: "Remove this job?",
        body: h("p.text", job.text ?? job.schedule),
        confirm: "Remove",
        submit: () => view.tell("remove_job", { id }),
      });
    return [
      [
        h("strong", job.name ?? capital(job.kind)),
        h(".text", shorten(job.text ?? "", 200)),
        job.problem && h("p.notice.text", job.problem),
      ],
      job.schedule,
      next(job),
      h(
        ".controls",
        ["active", "paused"].includes(status) &&
          button(status === "paused" ? "Resume" : "Pause", pause, "link", { "data-key": id }),
        !BUILT_IN.includes(id) && button("Remove", remove, "link"),
      ),
    ];
  }
  return table(["Job", "Schedule", "Next", ""], listed.jobs.map(line));
}
