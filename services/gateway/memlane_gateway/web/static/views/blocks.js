import { dialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { moment, number, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { button, empty, field, header, meta, section, textarea, toast } from "../lib/widgets.js";
import { diff } from "../parts/diff.js";
import { row, split } from "../parts/split.js";

const VERSIONS = 10;
const PURPOSES = new Map([
  ["persona", "Who the assistant is."],
  ["human", "What it should always know about you."],
  ["state", "What is going on at the moment."],
  ["ideas", "Thoughts to come back to."],
]);

// The limit counts code points, and `length` counts UTF-16 units.
const size = (text) => [...text].length;
const usage = (text, limit) => `${number(size(text))} of ${number(limit)} characters`;

const editor = (view, block) =>
  view.form(`edit block ${block?.name ?? ""}`, (draft) => edit(view, block, draft));

function edit(view, block, draft) {
  const used = h("span", usage(block?.text ?? "", block?.limit ?? 2000));
  const oninput = () => (used.textContent = usage(text.value, limit.value));
  const text = textarea("text", block?.text, { rows: 12, oninput, required: !block });
  const limit = h("input", { name: "limit", type: "number", min: 1, required: true, oninput });
  limit.value = block?.limit ?? 2000;
  // The version makes a save fail if an assistant wrote to the block in the meantime. It is a
  // field, so that a draft remembers the version that it was made from.
  const read = h("input", { type: "hidden", name: "version", value: block?.version ?? 0 });
  const meanwhile = h("div");
  async function showConflict(name) {
    const [now] = (await view.ask("read_blocks", { name })).blocks;
    fill(
      meanwhile,
      section(
        `What saving would change in version ${now.version}`,
        await diff(now.text, text.value),
      ),
    );
    read.value = now.version;
    read.dispatchEvent(new Event("input", { bubbles: true })); // The draft takes it too.
    const what = block
      ? `${now.author} has changed this block meanwhile.`
      : "A block has this name already.";
    throw new Error(`${what} Take over what you want to keep, then save again.`);
  }
  return dialog({
    title: block ? `Edit ${block.name}` : "New block",
    body: [
      !block &&
        field("Name", h("input", { name: "name", required: true }), "Letters, digits, - and _."),
      field("Text", text, used),
      field("Size limit", limit),
      read,
      meanwhile,
    ],
    confirm: "Save",
    draft,
    async submit({ name = block?.name }) {
      const written = {
        name,
        text: text.value,
        limit: Number(limit.value),
        version: Number(read.value),
      };
      await view.tell("edit_block", { ...written, mode: "rewrite" }).catch((error) => {
        if (error.field !== "version") throw error;
        return showConflict(name);
      });
      toast("Saved.");
      view.go({ block: name });
    },
  });
}

/** Each version against the one before it, so one more is fetched than is shown. */
async function versions(view, current, cursor) {
  const { name } = current;
  const page = await view.ask("block_history", { name, cursor, limit: VERSIONS });
  const earlier =
    page.next && (await view.ask("block_history", { name, cursor: page.next, limit: 1 }));
  const all = [...page.versions, ...(earlier?.versions ?? [])];

  async function version(block, index) {
    async function revert() {
      await view.tell("revert_block", {
        name,
        to_version: block.version,
        version: current.version,
      });
      toast(`Version ${block.version} is back.`);
    }
    const latest = block.version === current.version;
    const about = [
      h("strong", `Version ${block.version}`),
      block.author,
      moment(block.recorded_at),
    ];
    return h(
      "li",
      { "aria-current": latest },
      meta(about, !latest && button("Go back to this", revert, "link")),
      await diff(all[index + 1]?.text ?? "", block.text),
    );
  }

  async function older() {
    const added = await versions(view, current, page.next);
    more.replaceWith(...added);
    added[0].querySelector("button")?.focus();
  }
  const more = page.next && h("li", button("Earlier versions", older));
  return [...(await Promise.all(page.versions.map(version))), more ?? ""];
}

async function detail(view) {
  const [block] = (await view.ask("read_blocks", { name: view.params.block })).blocks;
  const change = button("Edit", editor(view, block), "plain", { "data-key": "edit" });
  return h(
    "article.memory",
    h(
      "header.pane-head",
      h("div", h("h2", block.name), meta(usage(block.text, block.limit))),
      change,
    ),
    block.text
      ? h(".text.sheet", { dir: "auto" }, block.text)
      : h("p.muted", "This block is empty."),
    block.version > 0 && section("History", h("ol.timeline", await versions(view, block))),
  );
}

function listed(view, block) {
  return row(
    view,
    { block: block.name },
    h("strong", block.name),
    block.text
      ? h(".text", { dir: "auto" }, shorten(block.text, 160))
      : h(".muted", "Empty. ", PURPOSES.get(block.name)),
    meta(
      h("meter", { value: size(block.text) / block.limit, "aria-label": "Room used" }),
      usage(block.text, block.limit),
      moment(block.recorded_at),
    ),
  );
}

export default function blocks(view) {
  const list = slot(async () => {
    const read = await view.ask("read_blocks");
    return h(
      ".list",
      read.blocks.map((block) => listed(view, block)),
    );
  });
  const panes = split(view, {
    list,
    opens: ["block"],
    load: () => detail(view),
    otherwise: () => empty("blocks", "Open a block", "to edit it, or to see what changed in it."),
  });
  view.live(list);
  const add = button([icon("plus"), "New block"], editor(view), "primary");
  return [
    header("Blocks", "Text that an assistant has before it in every conversation.", add),
    panes,
  ];
}
