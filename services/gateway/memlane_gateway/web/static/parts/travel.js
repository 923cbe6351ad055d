// The date control: what was true, or what was known, on a day.

import { onDay } from "../lib/format.js";
import { dateInput, select } from "../lib/widgets.js";

const MODES = [
  ["", "As of now"],
  ["true", "True on…"],
  ["known", "Known on…"],
];

export const TRAVEL = ["as", "on"];

/** The fields of a request. What was known on a day is what was then held to be true of it. */
export function travel({ as, on }) {
  const time = as ? onDay(on, "23:59:59.999") : undefined;
  return { valid_at: time, known_at: as === "known" ? time : undefined };
}

export function travelControl(view) {
  const date = dateInput({ "aria-label": "Day", oninput: () => view.set({ on: date.value }) });
  const mode = select("Point in time", MODES, view.params.as ?? "", (as) => {
    view.set({ as, on: as && date.value });
    if (as) date.focus();
  });
  function show() {
    mode.value = view.params.as ?? "";
    date.hidden = !view.params.as;
    if (date.value !== (view.params.on ?? "")) date.value = view.params.on ?? "";
  }
  view.watch(TRAVEL, show);
  show();
  return [mode, date];
}
