// Filters that keep in step with the address.

import { fill, h, throttled } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { select } from "../lib/widgets.js";

const TYPING_MILLISECONDS = 120;

/** Keeps an input in step with a parameter of the address. */
export function bound(view, name, input) {
  const show = () => {
    if (input.value !== (view.params[name] ?? "")) input.value = view.params[name] ?? "";
  };
  input.addEventListener(
    "input",
    throttled(() => view.set({ [name]: input.value }), TYPING_MILLISECONDS),
  );
  view.watch([name], show);
  show();
  return input;
}

/** `options` gives pairs of value and label; the first stands for no filter. */
export function filter(view, name, label, options) {
  const element = h("span.filter");
  element.redraw = () => {
    const control = select(label, options(), view.params[name] ?? "", (value) =>
      view.set({ [name]: value }),
    );
    if (!element.contains(document.activeElement)) fill(element, control);
  };
  view.watch([name], element.redraw);
  element.redraw();
  return element;
}

/** Filters by kind, project or tag, offering the labels in use. Their counts arrive later. */
export function labelFilters(view, names) {
  let overview = {};
  const filters = names.map((name) =>
    filter(view, name, `Filter by ${name}`, () => [
      ["", `Any ${name}`],
      ...(overview[`${name}s`] ?? []).map((label) => [
        label.name,
        // A project also sees what is global, so a count of its own memories would mislead.
        name === "project" ? label.name : `${label.name} (${number(label.memories)})`,
      ]),
    ]),
  );
  async function refresh() {
    // The list beside the filters reports an outage; they just keep the labels that they had.
    overview = await view.ask("overview", { only: "labels" }).catch(() => overview);
    for (const each of filters) each.redraw();
  }
  for (const news of ["written", "resumed", "erased"]) view.on(news, refresh);
  refresh();
  return filters;
}
