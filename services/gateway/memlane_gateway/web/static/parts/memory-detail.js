// One memory in full, with its versions and what the owner can do to it.

import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { capital, count, moment, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, field, meta, section, textarea, toast } from "../lib/widgets.js";
import { erase } from "./erase.js";
import { linksOf } from "./links.js";
import { correctMemory, replaceMemory } from "./memory-form.js";
import { grounds, kindBadge, period, pinMark, standing } from "./memory.js";

const VERSIONS_SHOWN = 50;

/** The versions that have corrected a memory, one after another, which restoring it withdraws. */
function laterVersions(memory, history) {
  const later = new Set();
  for (let each = memory; each?.status === "superseded" && !each.in_force;) {
    each = history.memories.find(({ id }) => id === each.replaced_by);
    if (!each || later.has(each)) break;
    later.add(each);
  }
  return [...later];
}

function actions(view, memory, history) {
  const { id } = memory;
  const tell = async (operation, body, done) => {
    await view.tell(operation, { id, ...body });
    toast(done);
  };
  const askToRetract = (draft) =>
    dialog({
      title: "Retract this memory?",
      body: [
        h("p.muted", "It will no longer be recalled, and whatever it replaced will hold again."),
        h("p.muted", "It stays in the history and can be restored."),
        field("Reason", textarea("reason", "", { rows: 2 })),
      ],
      confirm: "Retract",
      draft,
      submit: (fields) => tell("retract", fields, "Retracted."),
    });
  const pin = () =>
    tell("pin", { pinned: !memory.pinned }, memory.pinned ? "Unpinned." : "Pinned.");
  const remove = () => erase(view, "this memory", { memory: id }, () => view.set({ memory: null }));
  const action = (key, label, work, tone) => button(label, work, tone, { "data-key": key });
  const retract = view.form(`retract ${id}`, askToRetract);
  const correct = view.form(`edit memory ${id}`, (draft) => correctMemory(view, memory, draft));
  const replace = view.form(`edit successor ${id}`, (draft) => replaceMemory(view, memory, draft));
  function restore() {
    const later = laterVersions(memory, history);
    const submit = () => tell("restore", {}, "Restored.");
    if (!later.length) return submit();
    const version = ({ text }) => h("li.text", { dir: "auto" }, h("q", shorten(text, 300)));
    return dialog({
      title: "Restore this version?",
      body: [
        h("p", "What has corrected it since is retracted. A memory that it was merged into stays."),
        h("ul.losses", later.map(version)),
      ],
      confirm: "Restore",
      submit,
    });
  }
  return h(
    ".controls",
    memory.in_force
      ? [
          action("correct", "Correct", correct),
          memory.status === "active" && action("replace", "It has changed", replace),
          action("pin", memory.pinned ? "Unpin" : "Pin", pin),
          action("retract", "Retract", retract),
        ]
      : action("restore", "Restore", restore),
    action("remove", [icon("erase"), "Erase"], remove, "quiet.end"),
  );
}

function timeline(view, history, current) {
  const steps = Map.groupBy(history.steps, (step) => step.id);
  function line(step, index) {
    const what = step.status === "active" ? (index ? "restored" : "recorded") : step.status;
    const why = index > 0 && step.reason ? `: ${shorten(step.reason, 300)}` : "";
    return h("small.text", `${capital(what)} by ${step.author}, ${moment(step.recorded_at)}${why}`);
  }
  const version = (memory) =>
    h(
      "li",
      { "aria-current": memory.id === current.id },
      meta(period(memory), standing(memory)),
      h(
        "a.text",
        { href: view.here({ memory: memory.id }), dir: "auto" },
        shorten(memory.text, 300),
      ),
      steps.get(memory.id)?.map(line),
    );
  const place = history.memories.findIndex((memory) => memory.id === current.id);
  const end = Math.max(place + VERSIONS_SHOWN / 2, VERSIONS_SHOWN);
  const near = history.memories.slice(end - VERSIONS_SHOWN, end);
  const title =
    near.length < history.total ? `Timeline (${near.length} of ${history.total})` : "Timeline";
  return section(title, h("ol.timeline", near.toReversed().map(version)));
}

export async function memoryDetail(view, id) {
  const [memory, history] = await Promise.all([
    view.ask("get_memory", { id }),
    view.ask("history", { id }),
  ]);
  const [reasons, links] = await Promise.all([
    grounds(view, memory),
    memory.in_force && linksOf(view, memory),
  ]);
  const browse = (params, text) => h("a.badge", { href: view.href("memories", params) }, text);
  return h(
    "article.memory",
    meta(
      kindBadge(memory.kind),
      standing(memory),
      pinMark(memory),
      memory.project && browse({ project: memory.project }, memory.project),
      memory.tags.map((tag) => browse({ tag }, `#${tag}`)),
    ),
    h("h2.text", { dir: "auto" }, memory.text),
    actions(view, memory, history),
    reasons,
    links,
    timeline(view, history, memory),
    meta(
      `Importance ${memory.importance}`,
      `Used ${count(memory.uses, "time")}`,
      memory.key && h("code", memory.key),
      h("code", memory.id),
    ),
  );
}
