// A space's own settings.

import { dialog } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { TIME_ZONE, count } from "../../lib/format.js";
import { attempt, button, field, suggesting, toast } from "../../lib/widgets.js";
import { erasedCounts } from "../work.js";

export const ASK_FIRST = "Ask me before remembering";
const DAY = 86_400_000;

export const setting = (name, value, ...controls) =>
  h(".setting", h("div", h("strong", name), h(".muted.text", value)), h(".controls", controls));

function toggle(view, label, checked, change) {
  function onclick(event) {
    // The box changes when the space has, so it never shows a safeguard that is not in force.
    event.preventDefault();
    attempt(() => view.tell("configure", change));
  }
  const box = { type: "checkbox", role: "switch", checked, onclick, "data-key": label };
  return h("label.switch", h("input", box), label);
}

export function approvalSwitches(view, { policy, recall_turns }) {
  const asks = policy === "review";
  return [
    toggle(view, ASK_FIRST, asks, { policy: asks ? "auto" : "review" }),
    // Turns need no approval, so they would bring back what the owner has turned down.
    (asks || !recall_turns) &&
      toggle(view, "Recall from conversations too", recall_turns, { recall_turns: !recall_turns }),
  ];
}

async function configure(view, change) {
  await view.tell("configure", change);
  toast("Saved.");
}

const change = (name, form) =>
  button("Change", form, "plain", { "aria-label": `Change ${name}`, "data-key": name });

function timeZone(view, { timezone }) {
  const zones = Intl.supportedValuesOf("timeZone");
  const form = () =>
    dialog({
      title: "Time zone",
      body: field(
        "Time zone",
        suggesting({ name: "timezone", value: timezone, required: true }, zones),
      ),
      confirm: "Save",
      submit: (fields) => configure(view, fields),
    });
  return setting(
    "Time zone",
    `${timezone}. It decides what “today” and “09:00” mean.`,
    timezone !== TIME_ZONE &&
      button(`Use ${TIME_ZONE}`, () => configure(view, { timezone: TIME_ZONE })),
    change("the time zone", form),
  );
}

function ownerName(view, { owner_name }) {
  const form = () =>
    dialog({
      title: "Your name",
      body: field(
        "Name",
        h("input", { name: "owner_name", value: owner_name }),
        "Write it as it appears in those chats.",
      ),
      confirm: "Save",
      submit: (fields) => configure(view, { owner_name: fields.owner_name?.trim() ?? "" }),
    });
  const value = `${owner_name || "Not set"}. It says which speaker is you in chats between people.`;
  return setting("Your name", value, change("your name", form));
}

/** Asks again if the limit would erase anything at once. */
async function acceptsLoss(view, days) {
  const before = new Date(Date.now() - days * DAY).toISOString();
  const lost = await view.ask("preview_erasure", { before }).catch((error) => {
    if (error.code !== 404) throw error;
  });
  if (!lost?.turns) return true;
  return dialog({
    title: `Erase what is older than ${count(days, "day")}?`,
    body: h("p", "This will remove ", h("strong", erasedCounts(lost)), " for good."),
    confirm: "Erase for good",
    tone: "danger",
    submit() {},
  });
}

function retention(view, { retention_days: days }) {
  const input = () =>
    h("input", {
      name: "retention_days",
      type: "number",
      min: 0,
      max: 100_000,
      value: days,
      required: true,
    });
  const form = () =>
    dialog({
      title: "Retention",
      body: field(
        "Days to keep a turn",
        input(),
        "Older turns are erased, with what was drawn from them. 0 keeps them all.",
      ),
      confirm: "Save",
      async submit(fields) {
        const wanted = Number(fields.retention_days);
        if (wanted && !(await acceptsLoss(view, wanted))) throw new Error("Nothing was changed.");
        await configure(view, { retention_days: wanted });
      },
    });
  const unset = "Conversations are kept, unless MEMLANE_RETENTION_DAYS sets a limit.";
  const value = days
    ? `Turns are erased after ${count(days, "day")}.`
    : "Conversations are kept until you erase them.";
  return setting("Retention", days === null ? unset : value, change("retention", form));
}

export async function spaceSettings(view) {
  const space = await view.ask("describe");
  const approval =
    space.policy === "review"
      ? "What assistants would remember waits in Review."
      : "Assistants remember without asking.";
  return [
    timeZone(view, space),
    ownerName(view, space),
    setting("Approval", approval, h("div", approvalSwitches(view, space))),
    retention(view, space),
    setting(
      "Sharing",
      space.shared
        ? "The agents of every space may read this one."
        : "Only this space’s own agents may read it.",
      toggle(view, "Share this space", space.shared, { shared: !space.shared }),
    ),
  ];
}
