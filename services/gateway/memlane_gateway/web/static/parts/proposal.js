// What a proposal would change, and editing it before approval.

import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { exactly, moment, number } from "../lib/format.js";
import { badge, field, meta, prose, section, textarea } from "../lib/widgets.js";
import { diff } from "./diff.js";
import { grounds, kindBadge, validity } from "./memory.js";

const ofType = (proposal, name) => proposal.changes.find(({ type }) => type.startsWith(`${name}.`));

export const asserted = (proposal) => ofType(proposal, "memory.asserted")?.memory;

/** The memory that would stop holding: the one it corrects, or the one now under its key. */
async function displaced(view, memory) {
  if (memory.supersedes) return view.ask("get_memory", { id: memory.supersedes });
  if (!memory.key) return null;
  const { key, project, valid_from: valid_at } = memory;
  const held = await view.ask("list_memories", { key, project, valid_at });
  return held.memories.find((other) => other.project === project && other.id !== memory.id);
}

/** Two assistants can correct one memory, and only the first correction can be approved. */
function overtaken(view, { status, replaced_by }) {
  const href = view.href("memories", { memory: replaced_by });
  return h(
    ".notice",
    `The memory that this would replace has since been ${status}.`,
    replaced_by && h("a", { href }, "See what replaced it"),
  );
}

async function newMemory(view, memory, pending) {
  const old = pending && (await displaced(view, memory));
  const link = old && h("a", { href: view.href("memories", { memory: old.id }) }, "Replaces");
  return [
    meta(
      kindBadge(memory.kind),
      memory.project,
      validity(memory.valid_from, memory.valid_to),
      memory.tags.map((tag) => `#${tag}`),
    ),
    h(".text.claim", { dir: "auto" }, memory.text),
    old && section(link, await diff(old.text, memory.text)),
    old && !old.in_force && overtaken(view, old),
    await grounds(view, memory),
  ];
}

/** An append or a replacement is applied to the block as it is on approval, so that is shown. */
async function newBlockText(view, { name, edit, text, limit }) {
  const [block] = (await view.ask("read_blocks", { name })).blocks;
  const link = h("a", { href: view.href("blocks", { block: name }) }, name);
  const shown = {
    append: () => h(".text.diff", block.text, block.text && "\n", h("ins", edit.text)),
    replace: () =>
      block.text.includes(edit.old)
        ? diff(
            block.text,
            block.text.replace(edit.old, () => edit.text),
          )
        : diff(edit.old, edit.text),
    rewrite: () => diff(block.text, text),
  };
  return [
    meta(badge("block", "violet"), link),
    await shown[edit?.mode ?? "rewrite"](),
    limit !== block.limit &&
      h(
        "p.notice",
        `It asks for a size limit of ${number(limit)} characters, in place of ${number(block.limit)}.`,
      ),
  ];
}

function toolCall({ tool, arguments: given, expires_at }) {
  const expired = new Date(expires_at) <= new Date();
  return [
    meta(badge("action", "red"), `${expired ? "Expired" : "Expires"} ${moment(expires_at)}`),
    h(".claim", "Run ", h("code", exactly(tool).slice(1, -1))),
    h("pre.sheet", exactly(given)),
  ];
}

export async function wouldChange(view, proposal) {
  const pending = proposal.status === "pending";
  if (proposal.action) return toolCall(proposal.action);
  const memory = asserted(proposal);
  const block = ofType(proposal, "block.written");
  const inWords = (lines) => lines.map((line) => prose(line));
  if (memory) {
    const rest = proposal.description.slice(memory.supersedes && pending ? 2 : 1);
    return [await newMemory(view, memory, pending), inWords(rest)];
  }
  if (block && pending) return newBlockText(view, block);
  const reason = proposal.changes.find((change) => change.reason)?.reason;
  return [inWords(proposal.description), reason && section("Reason", prose(reason))];
}

export const isEditable = (proposal) =>
  Boolean(asserted(proposal) ?? ofType(proposal, "block.written"));

export async function editAndApprove(view, proposal, draft) {
  const memory = asserted(proposal);
  const block = ofType(proposal, "block.written");
  const text = memory?.text ?? block.edit?.text ?? block.text;
  // A rewrite replaces all of the block, so the owner has to see what it says by now.
  const rewrite = block && !block.edit;
  const [now] = rewrite ? (await view.ask("read_blocks", { name: block.name })).blocks : [];
  return dialog({
    title: "Edit, then approve",
    body: [
      now && now.version >= block.version && section("The block now says", prose(now.text)),
      field("Text", textarea("text", text, { required: true, rows: memory ? 3 : 8 })),
      memory && field("Rationale", textarea("rationale", memory.rationale, { rows: 2 })),
    ],
    confirm: "Approve",
    draft,
    submit(edits) {
      // A blank text would be left out, and the proposal approved as it was.
      if (!edits.text) throw new Error("The text must not be blank.");
      const rationale = memory && (edits.rationale ?? "");
      return view.tell("approve", { id: proposal.id, ...edits, rationale, version: now?.version });
    },
  });
}
