// How a memory is shown, wherever it appears.

import { h } from "../lib/dom.js";
import { day, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, outsideLink, prose, section } from "../lib/widgets.js";
import { titlesOf } from "./titles.js";

/** Each kind, with the colour of its family. */
export const KINDS = {
  fact: "blue",
  preference: "pink",
  observation: "blue",
  event: "green",
  plan: "amber",
  decision: "violet",
  lesson: "amber",
  incident: "red",
  runbook: "amber",
  person: "teal",
  project: "green",
  summary: "grey",
  insight: "violet",
};

export const kindColour = (kind) => KINDS[kind] ?? "grey";
export const kindBadge = (kind) => badge(kind, kindColour(kind));

export function standing(memory) {
  const wasWrong = memory.status === "superseded" && !memory.in_force;
  if (memory.status !== "active") return badge(wasWrong ? "corrected" : memory.status, "outline");
  const ended = memory.holds_until && new Date(memory.holds_until) <= new Date();
  return ended ? badge("no longer true", "outline") : null;
}

export const pinMark = (memory) => memory.pinned && h("span.pinned", icon("pin"), "Pinned");

/** The period for which a memory holds. One that was withdrawn shows the period that it claimed. */
export const period = (memory) =>
  validity(memory.valid_from, memory.in_force ? memory.holds_until : memory.valid_to);

export function validity(from, until) {
  if (until) return from ? `${day(from)} to ${day(until)}` : `Until ${day(until)}`;
  return from && `Since ${day(from)}`;
}

function source(view, titleOf, { type, thread, id, url, quote }) {
  const quoted = quote && h("q", { dir: "auto" }, shorten(quote, 400));
  if (type === "turn") {
    const href = view.href("threads", { thread, turn: id });
    return h("a.source", { href }, quoted, h("small", `In “${shorten(titleOf(thread), 80)}”`));
  }
  if (type === "memory") {
    const href = view.href("memories", { memory: id });
    return h("a.source", { href }, quoted, h("small", `Memory ${id}`));
  }
  return outsideLink(url, { class: "source" }, quoted, h("small", url));
}

/** Why a memory is held, and where it came from. */
export async function grounds(view, memory) {
  const titleOf = await titlesOf(view, memory.sources);
  const text = (title, value) => value && section(title, prose(value));
  const lines = (title, tag, values) =>
    values.length > 0 &&
    section(
      title,
      h(
        tag,
        values.map((value) => h("li", prose(value))),
      ),
    );
  return [
    text("Rationale", memory.rationale),
    lines("Options turned down", "ul", memory.rejected_options),
    text("Cause", memory.cause),
    text("Fix", memory.fix),
    lines("Steps", "ol", memory.steps),
    text("Also known as", memory.aliases.join(", ")),
    memory.sources.length > 0 &&
      section(
        "Sources",
        memory.sources.map((s) => source(view, titleOf, s)),
      ),
  ];
}
