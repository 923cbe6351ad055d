// Sleep: running it, its reports, and the work that it has parked.

import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { capital, count, dollars, moment, number, shorten } from "../lib/format.js";
import { badge, button, meta, section, table } from "../lib/widgets.js";

const AUTHOR = "sleep";
const REPORTS = 10;
const LISTED = 200;
// For each count, its words for one and for several.
const TALLY = {
  turns: ["turn sorted", "turns sorted"],
  summaries: ["topic summarised", "topics summarised"],
  entities: ["entity found", "entities found"],
  links: ["link added", "links added"],
  merged: ["duplicate merged", "duplicates merged"],
  archived: ["memory archived", "memories archived"],
  retracted: ["memory retracted", "memories retracted"],
  cooled: ["turn cooled", "turns cooled"],
  read: ["turn read by the model", "turns read by the model"],
  extracted: ["memory drawn", "memories drawn"],
  superseded: ["memory superseded", "memories superseded"],
  ended: ["memory ended", "memories ended"],
  contradictions: ["contradiction"],
  dropped: ["unfounded statement dropped", "unfounded statements dropped"],
  insights: ["insight"],
  blocks: ["block edit"],
  thread_summaries: ["thread summarised", "threads summarised"],
  proposed: ["proposal for review", "proposals for review"],
  parked: ["piece of work parked", "pieces of work parked"],
  tokens: ["token"],
};

const note = (text) => h("p.muted", text);
const problem = (text) => h("p.notice.text", text);
const deed = (what, content) => h("li", badge(what.replaceAll("_", " ")), content);
const quoted = (text) => h("span.text", { dir: "auto" }, shorten(text, 200));

function tally(report) {
  const done = Object.entries(TALLY).filter(([name]) => report[name]);
  const nothing = report.problems.length ? "Nothing could be done" : "Nothing to do";
  return done.map(([name, words]) => count(report[name], ...words)).join(", ") || nothing;
}

function estimated({ user_turns, tokens, cost }) {
  const price = cost === null ? "" : `, or ${dollars(cost)}`;
  return `The model would read ${count(user_turns, "turn")}, for about ${count(tokens, "token")}${price}.`;
}

/** The outcome of a sleep or a retry, for its card. */
export function sleepOutcome(slept) {
  const isWhole = !slept.problems.length && !slept.parked;
  const whole = slept.dry_run ? badge("nothing was changed") : badge("done", "green");
  return {
    state: isWhole ? whole : badge("not finished", "amber"),
    content: [
      h("p", `${tally(slept)}.`),
      slept.problems.map(problem),
      slept.dry_run && slept.estimate && note(estimated(slept.estimate)),
      slept.deeds.length > 0 &&
        h(
          "ul.losses",
          slept.deeds.map(({ what, text }) => deed(what, quoted(text))),
        ),
    ],
  };
}

export function sleepButtons(view) {
  const run = (dry_run) => () => view.begin("sleep", { dry_run });
  return [button("Preview", run(true), "quiet"), button("Sleep now", run(false))];
}

/** The links that a run added. No operation lists links by their time, so SQL is asked. */
async function linksAdded(view, report, until) {
  const end = (name) => `(SELECT any_value(left(text, 95)) FROM memories WHERE id = links.${name})`;
  const query = `SELECT relation, source, ${end("source")} AS one, ${end("target")} AS other
    FROM links WHERE author = '${AUTHOR}' AND position > ${Number(report.through)}
    AND position <= ${Number(until)} ORDER BY position LIMIT ${LISTED}`;
  return report.links > 0 ? (await view.ask("sql", { query })).rows : [];
}

/** A report holds only counts, so that erasure need not reach it. The rest is read from memory. */
async function showRun(view, report, next) {
  const ended = new Date(Date.parse(report.started_at) + report.seconds * 1000 + 1).toISOString();
  const [recorded, { proposals }, links] = await Promise.all([
    view.ask("list_memories", {
      status: "all",
      after_position: report.through,
      known_at: ended,
      limit: LISTED,
    }),
    view.ask("list_proposals", { status: "all", id: `sleep-${report.through}`, limit: LISTED }),
    linksAdded(view, report, next?.through ?? Number.MAX_SAFE_INTEGER),
  ]);
  const memories = recorded.memories.filter(({ author }) => author === AUTHOR);
  const made = ({ id, kind, text }) =>
    deed(kind, h("a", { href: view.href("memories", { memory: id }) }, quoted(text)));
  const proposed = ({ status, description }) => deed(status, quoted(description.join(". ")));
  const linked = ({ relation, source, one, other }) =>
    deed(relation, h("a", { href: view.href("graph", { from: source }) }, quoted(`${one} → ${other}`)));
  return dialog({
    title: `${capital(report.task)} of ${moment(report.started_at)}`,
    body: [
      h("p", `${tally(report)}.`),
      report.problems.map(problem),
      memories.length > 0 && section("Memories that it wrote", h("ul.losses", memories.map(made))),
      links.length > 0 && section("Links that it added", h("ul.losses", links.map(linked))),
      proposals.length > 0 && section("What it proposed", h("ul.losses", proposals.map(proposed))),
      (recorded.next || links.length === LISTED) && meta(`Only ${LISTED} of each are listed.`),
      ![memories, links, proposals].flat().length && note("It wrote nothing that is still stored."),
    ],
  });
}

export async function sleeps(view) {
  const { reports } = await view.ask("list_sleeps", { limit: view.params.reports ? 100 : REPORTS });
  if (!reports.length)
    return note(
      "None yet. Sleep finds people, links what belongs together and lets the rest fade.",
    );
  const line = (report, place) => [
    button(moment(report.started_at), () => showRun(view, report, reports[place - 1]), "link", {
      "data-key": report.started_at,
    }),
    capital(report.task),
    [tally(report), report.problems.map(problem)],
    `${report.seconds.toFixed(1)} s`,
  ];
  return [
    table(["When", "Run", "What it did", "Took"], reports.map(line)),
    !view.params.reports &&
      reports.length === REPORTS &&
      meta(button("Show the latest 100", () => view.set({ reports: "all" }), "link")),
  ];
}

export async function parked(view) {
  const status = await view.ask("sleep_status");
  const retry = (id) => () => view.begin("retry_parked", { id });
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
