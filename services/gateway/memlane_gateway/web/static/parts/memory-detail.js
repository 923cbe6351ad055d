// One memory in full, with its versions and what the owner can do to it.

import { h } from "../lib/dom.js";
import { capital, count, moment, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, dialog, field, meta, section, textarea, toast } from "../lib/widgets.js";
import { erase } from "./erase.js";
import { memoryForm } from "./memory-form.js";
import { grounds, kindBadge, pinMark, standing, validity } from "./memory.js";

const VERSIONS_SHOWN = 50;

function actions(view, memory) {
  const { id } = memory;
  const tell = async (operation, body, done) => {
    await view.tell(operation, { id, ...body });
    toast(done);
  };
  const retract = () =>
    dialog({
      title: "Retract this memory?",
      body: [
        h("p.muted", "It will no longer be recalled, and whatever it replaced will hold again."),
        h("p.muted", "It stays in the history and can be restored."),
        field("Reason", textarea("reason", "", { rows: 2 })),
      ],
      confirm: "Retract",
      submit: (fields) => tell("retract", fields, "Retracted."),
    });
  const pin = () =>
    tell("pin", { pinned: !memory.pinned }, memory.pinned ? "Unpinned." : "Pinned.");
  const remove = () => erase(view, "memory", { memory: id }, () => view.set({ memory: null }));
  const action = (label, work, tone) => button(label, work, tone, { "data-key": work.name });
  const correct = () => memoryForm(view, memory);
  const restore = () => tell("restore", {}, "Restored.");
  return h(
    ".controls",
    memory.in_force
      ? [
          action("Correct", correct),
          action(memory.pinned ? "Unpin" : "Pin", pin),
          action("Retract", retract),
          h("a.button", { href: view.href("graph", { from: id }) }, "Links"),
        ]
      : action("Restore", restore),
    action([icon("erase"), "Erase"], remove, "quiet.end"),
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
      meta(validity(memory.valid_from, memory.holds_until), standing(memory)),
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
    actions(view, memory),
    grounds(view, memory),
    timeline(view, history, memory),
    meta(
      `Importance ${memory.importance}`,
      `Used ${count(memory.uses, "time")}`,
      memory.key && h("code", memory.key),
      h("code", memory.id),
    ),
  );
}
