// The keys and the spaces of this Memlane.

import { EVERY_SPACE, get, operate, send } from "../../lib/api.js";
import { dialog } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { TIME_ZONE, count, day, moment } from "../../lib/format.js";
import { pagedSlot } from "../../lib/slots.js";
import { SPACE_NAME, address } from "../../lib/view.js";
import { badge, button, field, meta, select, table } from "../../lib/widgets.js";

const ROLES = [
  ["agent", "Agent: recalls and remembers"],
  ["owner", "Owner: may do everything"],
];
const written = () => dispatchEvent(new Event("written"));

export async function newKey(view) {
  const reach = [
    [view.space, `Only ${view.space}`],
    ["", "Every space"],
  ];
  let made;
  await dialog({
    title: "New key",
    body: [
      field(
        "Name",
        h("input", { name: "name" }),
        "It is shown as the author of what the key writes.",
      ),
      h(
        ".pair",
        field("Role", select("Role", ROLES, "agent", null, { name: "role" })),
        field("Reach", select("Reach", reach, view.space, null, { name: "space" })),
      ),
    ],
    confirm: "Make the key",
    async submit(body) {
      made = await (await send("POST", "v1/keys", { body })).json();
      written();
    },
  });
  if (!made) return;
  const secret = h("input.code", {
    value: made.key,
    readonly: true,
    onfocus: () => secret.select(),
  });
  await dialog({
    title: "Copy the key now",
    body: field("Key", secret, "It cannot be shown again."),
  });
}

export async function keys(view) {
  const listed = await get("v1/keys", { signal: view.signal });
  function line(key) {
    const name = key.kind === "session" ? "A browser" : (key.name ?? "Unnamed");
    const revoke = () =>
      dialog({
        title: `Revoke “${name}”?`,
        body: h("p", "Whatever uses it is refused from now on."),
        confirm: "Revoke",
        tone: "danger",
        submit: () => send("DELETE", `v1/keys/${key.id}`).then(written),
      });
    return [
      [h("span.text", name, " "), key.id === listed.current && badge("this one", "teal")],
      key.role,
      key.space ?? "every space",
      moment(key.created_at),
      key.id !== listed.current && button("Revoke", revoke, "link", { "data-key": key.id }),
    ];
  }
  return table(["Name", "Role", "Reach", "Made", ""], listed.keys.map(line));
}

export function newSpace() {
  const hint = "Lower-case letters, digits, - and _. Nothing is shared between spaces.";
  return dialog({
    title: "New space",
    body: field("Name", h("input", { name: "name", required: true, autocapitalize: "off" }), hint),
    confirm: "Make the space",
    async submit({ name = "" }) {
      const space = name.trim();
      if (!SPACE_NAME.test(space))
        throw new Error("Use up to 64 lower-case letters, digits, - and _.");
      if ((await get("v1/spaces")).spaces.includes(space))
        throw new Error("That space exists already.");
      await operate(space, "configure", { timezone: TIME_ZONE });
      location.hash = address(space, "about");
    },
  });
}

export const spaces = (view) =>
  pagedSlot({
    ask: (paging) => operate(EVERY_SPACE, "list_spaces", paging, { signal: view.signal }),
    field: "spaces",
    row: (each) =>
      h(
        "a.row",
        {
          href: address(each.space, "about"),
          "aria-current": each.space === view.space,
          "data-key": each.space,
        },
        h("strong.text", each.user ?? each.space),
        meta(
          each.user && h("code", each.space),
          count(each.turns, "turn"),
          count(each.memories, "memory", "memories"),
          each.last_at && `last used ${day(each.last_at)}`,
          each.shared && badge("shared", "violet"),
        ),
      ),
    none: () => h("p.muted", "No space holds anything yet."),
  });
