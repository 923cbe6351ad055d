// The workers that are running, and what waits for them.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { badge, meta, table } from "../lib/widgets.js";

const ESSENTIAL = ["ingest", "recall", "consolidate", "scheduler"];
const STATUS_OPERATIONS = { ingest: "status", consolidate: "sleep_status", scheduler: "list_jobs" };
const OVERDUE_MILLISECONDS = 60_000;

let down = new Set();

const note = (text) => h("p.muted", text);
const problem = (text) => h("p.notice.text", text);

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
