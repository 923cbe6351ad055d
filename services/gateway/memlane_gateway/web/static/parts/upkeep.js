// The parts of Activity that show and steer the workers: lag, sleep, jobs and parked work.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, count, moment, number, shorten } from "../lib/format.js";
import { badge, button, dialog, meta, table, toast } from "../lib/widgets.js";

const BUILT_IN = ["sleep", "extract", "upkeep"];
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

const note = (text) => h("p.muted", text);
const problem = (text) => h("p.notice.text", text);

function tally(report) {
  const done = Object.entries(TALLY).filter(([name]) => report[name]);
  return (
    done.map(([name, words]) => `${number(report[name])} ${words}`).join(", ") || "Nothing to do"
  );
}

export async function workers(view) {
  const [status, running] = await Promise.all([
    view.ask("status"),
    // A key for one space may not see the machine's workers.
    !view.session.space && get("v1/workers", { signal: view.signal }),
  ]);
  const lag = status.lag
    ? badge(
        `${count(status.log_lag, "event")} and ${count(status.embedding_backlog, "embedding")} behind`,
        "amber",
      )
    : badge("caught up", "green");
  const line = ({ name, host, pid }) => [h("strong", name), host, String(pid)];
  const aside = ({ position, reason }) => [number(position), reason];
  return [
    running && table(["Worker", "Host", "Process"], running.workers.map(line)),
    meta(
      lag,
      `The log is at position ${number(status.position)}`,
      `${count(status.hot_turns, "turn")} with vectors`,
    ),
    status.problems.map(problem),
    status.set_aside > 0 && [
      note(
        `${count(status.set_aside, "invalid event")} set aside. They are kept, and have to be sent again in good form.`,
      ),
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
