import { operate } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { fill, h, keyIsTaken } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { pagedSlot, slot } from "../lib/slots.js";
import { attempt, button, empty, field, header, meta, tabs, toast } from "../lib/widgets.js";
import { erase } from "../parts/erase.js";
import { asserted, editAndApprove, isEditable, wouldChange } from "../parts/proposal.js";
import { ASK_FIRST, approvalSwitches } from "../parts/settings/space.js";

const DONE = { approve: "Approved", reject: "Rejected" };
const TABS = { pending: "Waiting", approved: "Approved", rejected: "Rejected" };
const SETTLING_MILLISECONDS = 900;
const SAME_PLACE_PIXELS = 6;
const withKey = (label, key) => [label, h("kbd", { "aria-hidden": true }, key)];

/** The queue. The focused card is the one that keys act on, unless some are ticked. */
class Queue {
  #ticked = new Set();
  #proposals = new WeakMap();
  #deciding = false;
  #lastClick = null;
  #movedAt = 0;
  bar = h(".toolbar.bulk");

  constructor(view) {
    this.view = view;
    this.list = pagedSlot({
      ask: (paging) =>
        view.ask("list_proposals", {
          status: this.status,
          latest_first: this.status !== "pending",
          ...paging,
        }),
      field: "proposals",
      row: (proposal) => this.#card(proposal),
      none: () => this.#none(),
    });
    this.list.addEventListener("loaded", () => this.#tick([]));
    this.list.addEventListener("loaded", () => this.#cards[0]?.focus({ preventScroll: true }), {
      once: true,
    });
  }

  get status() {
    return this.view.params.status ?? "pending";
  }

  get #cards() {
    return [...this.list.querySelectorAll(".proposal")];
  }

  get #waiting() {
    return this.#cards
      .map((card) => this.#proposals.get(card))
      .filter((p) => p.status === "pending");
  }

  get #chosen() {
    return this.#waiting.filter(({ id }) => this.#ticked.has(id));
  }

  async #none() {
    if (this.status !== "pending") return empty("review", `Nothing has been ${this.status}`);
    const help =
      (await this.view.ask("describe")).policy === "review"
        ? "What assistants propose appears here as it comes, and waits for your word."
        : `Assistants remember without asking. Tick “${ASK_FIRST}” to approve each memory.`;
    return empty("check", "Nothing is waiting", help);
  }

  async #card(proposal) {
    const { id, group, status } = proposal;
    const tick = ({ target }) => this.#tick([proposal], target.checked);
    const tickGroup = () => this.#tickGroup(group);
    const card = h(
      "article.proposal.card",
      { tabindex: 0, "data-key": id, "data-item": true },
      status === "pending" &&
        h("input", { type: "checkbox", "aria-label": "Select", onchange: tick }),
      h(
        ".proposed",
        await wouldChange(this.view, proposal),
        proposal.reason &&
          h(
            "p.muted.text",
            `${DONE[status === "approved" ? "approve" : "reject"]}: ${proposal.reason}`,
          ),
        h(
          "footer",
          meta(
            `From ${proposal.author}`,
            moment(proposal.proposed_at),
            group && status === "pending" && button("Select its group", tickGroup, "link"),
          ),
          h(".controls", this.#verdicts(proposal)),
        ),
      ),
    );
    this.#proposals.set(card, proposal);
    return card;
  }

  /** Every proposal of the group is shown first, so that none is decided unseen. */
  async #tickGroup(group) {
    const ofGroup = () => this.#waiting.filter((other) => other.group === group);
    const { total } = await this.view.ask("list_proposals", { id: group, limit: 1 });
    if (total > ofGroup().length) await this.list.show((await this.view.ask("describe")).pending);
    this.#tick(ofGroup());
  }

  /** Whether a click is the second of two, and a card has slid under the pointer between them. */
  #isStray({ detail, clientX: x, clientY: y }) {
    const last = this.#lastClick;
    if (!detail) return false; // It came from the keyboard.
    this.#lastClick = { x, y };
    const isSoon = performance.now() - this.#movedAt < SETTLING_MILLISECONDS;
    return detail > 1 || (isSoon && last && Math.hypot(x - last.x, y - last.y) < SAME_PLACE_PIXELS);
  }

  #verdicts(proposal) {
    const approve = (click) => this.#isStray(click) || this.#decide("approve", [proposal]);
    if (proposal.status === "rejected") {
      const remove = () => erase(this.view, "this proposal", { memory: proposal.id });
      return [
        button("Erase", remove, "quiet"),
        !proposal.action && button("Approve after all", approve),
      ];
    }
    if (proposal.status !== "pending") {
      const memory = asserted(proposal)?.id;
      return memory && h("a.button", { href: this.view.href("memories", { memory }) }, "Open");
    }
    return [
      button(withKey("Reject", "R"), this.#rejecter([proposal])),
      isEditable(proposal) && button(withKey("Edit", "E"), this.#editor(proposal)),
      button(withKey("Approve", "A"), approve, "primary"),
    ];
  }

  #tick(proposals, on = true) {
    for (const { id } of proposals) this.#ticked[on ? "add" : "delete"](id);
    for (const card of this.#cards) {
      const box = card.querySelector(":scope > input");
      if (box) box.checked = this.#ticked.has(card.dataset.key);
    }
    const [chosen, waiting] = [this.#chosen, this.#waiting];
    const all = chosen.length === waiting.length;
    const onchange = () => {
      this.#tick(waiting, !all);
      this.bar.querySelector("input").focus();
    };
    this.bar.hidden = !waiting.length;
    fill(
      this.bar,
      h(
        "label.switch",
        h("input", { type: "checkbox", checked: all, onchange }),
        `Select all ${waiting.length} shown`,
      ),
      chosen.length > 0 && [
        button(`Reject ${chosen.length}`, this.#rejecter(chosen), "end"),
        button(`Approve ${chosen.length}`, () => this.#decide("approve", chosen), "primary"),
      ],
    );
  }

  /** Runs `decide`, and if it went through, moves the focus to the next card that is left. */
  async #thenNext(proposals, decide) {
    const cards = this.#cards;
    const going = new Set(proposals.map(({ id }) => id));
    const place = cards.findIndex((card) => going.has(card.dataset.key));
    const left = (card) => !going.has(card.dataset.key);
    const next = cards.slice(place).find(left) ?? cards.findLast(left);
    if (!(await decide())) return;
    await this.list.refresh();
    this.#movedAt = performance.now();
    this.#cards.find((card) => card.dataset.key === next?.dataset.key)?.focus();
  }

  /** One at a time and in order: a link may depend on the memory proposed before it. */
  async #send(verdict, proposals, fields) {
    const problems = [];
    for (const { id } of proposals) {
      await operate(this.view.space, verdict, { id, ...fields }).then(
        () => this.#ticked.delete(id),
        (error) => problems.push(error.message),
      );
    }
    dispatchEvent(new Event("written"));
    const done = proposals.length - problems.length;
    if (done) toast(`${DONE[verdict]} ${count(done, "proposal")}.`);
    if (problems.length)
      throw new Error(`${count(problems.length, "proposal")} not decided. ${problems[0]}`);
    return true;
  }

  async #decide(verdict, proposals) {
    if (this.#deciding) return;
    this.#deciding = true;
    await attempt(() => this.#thenNext(proposals, () => this.#send(verdict, proposals)));
    this.#deciding = false;
  }

  #rejecter(proposals) {
    const hint = "Optional. The assistant is told it, and the idea is not proposed again.";
    const ask = (draft) =>
      dialog({
        title: `Reject ${count(proposals.length, "proposal")}?`,
        body: field("Reason", h("input", { name: "reason" }), hint),
        confirm: "Reject",
        draft,
        submit: (fields) => this.#send("reject", proposals, fields),
      });
    return this.view.form(`reject ${proposals.map(({ id }) => id)}`, (draft) =>
      this.#thenNext(proposals, () => ask(draft)),
    );
  }

  #editor(proposal) {
    return this.view.form(`edit proposal ${proposal.id}`, (draft) =>
      this.#thenNext([proposal], () => editAndApprove(this.view, proposal, draft)),
    );
  }

  press(event) {
    // A key that is held down must not run through the queue.
    if (keyIsTaken(event) || event.repeat || event.defaultPrevented) return;
    const at = this.#proposals.get(event.target.closest(".proposal"));
    const focused = at?.status === "pending" ? [at] : [];
    const meant = this.#chosen.length ? this.#chosen : focused;
    const work = {
      a: () => (meant.length ? this.#decide("approve", meant) : this.#cards[0]?.focus()),
      r: () => (meant.length ? this.#rejecter(meant)() : this.#cards[0]?.focus()),
      e: () => focused.some(isEditable) && this.#editor(at)(),
      x: () => this.#tick(focused, !this.#ticked.has(at?.id)),
      "*": () => this.#tick(this.#waiting),
      Escape: () => this.#tick(this.#waiting, false),
    }[event.key];
    if (!work) return;
    event.preventDefault();
    attempt(work);
  }
}

export default function review(view) {
  const queue = new Queue(view);
  const policy = slot(async () => approvalSwitches(view, await view.ask("describe")));
  view.watch(["status"], queue.list.reset);
  view.live(queue.list);
  view.live(policy);
  view.on("keydown", (event) => queue.press(event));
  return h(
    ".scroll",
    h(
      ".narrow",
      header("Review", "Changes and actions that wait for you.", policy),
      tabs(view, "status", TABS),
      queue.bar,
      queue.list,
    ),
  );
}
