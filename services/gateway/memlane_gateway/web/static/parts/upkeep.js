// The parts of Activity that show and steer the workers: lag, sleep, jobs and parked work.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, count, moment, number, shorten } from "../lib/format.js";
import { badge, button, dialog, meta, table, toast } from "../lib/widgets.js";

const BUILT_IN = ["sleep", "extract", "upkeep"];
const ESSENTIAL = ["ingest", "recall", "consolidate", "scheduler"];
const STATUS_OPERATIONS = { ingest: "status", consolidate: "sleep_status", scheduler: "list_jobs" };
const OVERDUE_MILLISECONDS = 60_000;
const TALLY = {
  turns: "turns sorted",
  summaries: "topics summarised",
  entities: "entities found",
  links: "links added",
  merged: "duplicates merged",
  archived: "archived",
  cooled: "turns cooled",
  read: "turns read by the model",
  extracted: "memories drawn",
  superseded: "superseded",
  contradictions: "contradictions",
  dropped: "unfounded statements dropped",
  insights: "insights",
  blocks: "block edits",
  thread_summaries: "threads summarised",
  proposed: "waiting for review",
  parked: "parked",
  tokens: "tokens",
};

let down = new Set();

const note = (text) => h("p.muted", text);
const problem = (text) => h("p.notice.text", text);

function tally(report) {
  const done = Object.entries(TALLY).filter(([name]) => report[name]);
  return (
    done.map(([name, words]) => `${number(report[name])} ${words}`).join(", ") || "Nothing to do"
  );
}

/** What waits for each kind of worker. The others queue nothing: recall catches up when asked. */
function backlogs(status, sleep, listed) {
  const overdue = ({ status, next_due }) =>
    status === "active" && next_due && Date.now() - new Date(next_due) > OVERDUE_MILLISECONDS;
  return {
    ingest: status && [
      [status.log_lag, "event"],
      [status.embedding_backlog, "embedding"],
    ],
    consolidate: sleep && [[sleep.parked, "parked task"]],
    scheduler: listed && [[listed.jobs.filter(overdue).length, "overdue job"]],
  };
}

function backlog(counts) {
  const waiting = counts.filter(([amount]) => amount).map((each) => count(...each));
  return waiting.length ? badge(waiting.join(", "), "amber") : badge("nothing", "green");
}

export async function workers(view) {
  // One that was down is not asked again until it is back: each try holds a connection for long.
  const asked = Object.entries(STATUS_OPERATIONS).map(([name, operation]) => [
    name,
    !down.has(name) && view.ask(operation).catch(() => null),
  ]);
  // A key for one space may not see the machine's workers.
  const found = !view.session.space && (await get("v1/workers", { signal: view.signal })).workers;
  const isUp = (name) => !found || found.some((worker) => worker.name === name);
  // Waiting for a worker that is down would hold back the news of just that.
  const [status, ...others] = await Promise.all(asked.map(([name, reply]) => isUp(name) && reply));
  down = new Set(ESSENTIAL.filter((name) => !isUp(name)));
  const waiting = backlogs(status, ...others);
  const silent = () => badge("no answer", "red");
  function line(name) {
    const replicas = (found || []).filter((worker) => worker.name === name);
    return [
      h("strong", name),
      replicas.map(({ host, pid }) => h("div", `${pid} on ${host}`)),
      waiting[name] ? backlog(waiting[name]) : (name in waiting || !isUp(name)) && silent(),
    ];
  }
  const names = new Set([...ESSENTIAL, ...(found || []).map(({ name }) => name)]);
  return [
    table(["Worker", "Process", "Waiting"], [...names].map(line)),
    status && log(view, status),
  ];
}

function log(view, status) {
  const aside = ({ position, reason }) => [number(position), reason];
  const query = "FROM set_aside\nORDER BY position DESC";
  return [
    meta(
      `The log is at position ${number(status.position)}`,
      `${count(status.hot_turns, "turn")} with vectors`,
    ),
    status.problems.map(problem),
    status.set_aside > 0 && [
      note([
        `${count(status.set_aside, "invalid event")} set aside. A retry would fail alike, `,
        "so mend the program that sent them, and have it send them again. ",
        h("a", { href: view.href("sql", { query }) }, "See all, with their times"),
      ]),
      table(["Position", "Reason"], status.latest_set_aside.map(aside)),
    ],
  ];
}

export function sleepButtons(view) {
  async function run(dry_run) {
    const slept = await view.tell("sleep", { dry_run });
    const deed = ({ what, text }) =>
      h(
        "li",
        badge(what.replaceAll("_", " ")),
        h("span.text", { dir: "auto" }, shorten(text, 200)),
      );
    const body = [
      h("p", `${tally(slept)}.`),
      slept.problems.map(problem),
      h("ul.losses", slept.deeds.map(deed)),
    ];
    dialog({ title: dry_run ? "What sleep would do" : "What sleep did", body });
  }
  return [button("Preview", () => run(true), "quiet"), button("Sleep now", () => run(false))];
}

export async function sleeps(view) {
  const { reports } = await view.ask("list_sleeps", { limit: 10 });
  if (!reports.length)
    return note(
      "None yet. Sleep sorts new turns into topics, links what recurs and lets the rest fade.",
    );
  const line = (report) => [
    moment(report.started_at),
    capital(report.task),
    [tally(report), report.problems.map(problem)],
    `${report.seconds.toFixed(1)} s`,
  ];
  return table(["When", "Run", "What it did", "Took"], reports.map(line));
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
        job.problem && problem(job.problem),
      ],
      job.schedule,
      status === "active" ? (moment(job.next_due) ?? "Nothing is waiting") : badge(status),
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

export async function parked(view) {
  const status = await view.ask("sleep_status");
  const retry = (id) => async () =>
    toast(`Tried again: ${tally(await view.tell("retry_parked", { id }))}.`);
  const line = ({ id, work, reason, parked_at }) => [
    moment(parked_at),
    work,
    reason,
    button("Retry", retry(id), "link"),
  ];
  return [
    status.problems.map(problem),
    status.parked
      ? [
          table(["Parked", "Work", "Why", ""], status.latest_parked.map(line)),
          h(".controls", button(`Retry all ${number(status.parked)}`, retry())),
        ]
      : note("Nothing is parked. Work that the model keeps failing at would wait here."),
  ];
}
