// A chat with the assistant. What is shown comes from the log, and from the gateway's tasks.

import { fill, h } from "../lib/dom.js";
import { count, exactly, shorten } from "../lib/format.js";
import { slot, swap } from "../lib/slots.js";
import { isRunning, tasksOf } from "../lib/tasks.js";
import { badge, button, empty, meta, prose } from "../lib/widgets.js";
import { bubble } from "./conversation.js";
import { hitAddress, hitContent } from "./hit.js";
import { wouldChange } from "./proposal.js";
import { titlesOf } from "./titles.js";

const TURNS_SHOWN = 100;
const OPERATIONS = ["chat", "answer_action"];
const OUTCOMES = {
  proposed: ["asked to run", "grey"],
  succeeded: ["ran", "green"],
  failed: ["failed", "red"],
  denied: ["denied, and not run", "grey"],
  expired: ["expired, and not run", "grey"],
  interrupted: ["interrupted, and may have run", "amber"],
};

function toolUse(turn) {
  try {
    const use = JSON.parse(turn.text);
    return turn.role === "tool" && typeof use.tool === "string" && typeof use.result === "string"
      ? use
      : null;
  } catch {
    return null; // This is another program's turn.
  }
}

function toolLine(turn, use) {
  const outcome =
    Object.hasOwn(OUTCOMES, turn.metadata.outcome) && badge(...OUTCOMES[turn.metadata.outcome]);
  return h(
    "details.grounds.tool",
    { "data-key": turn.id },
    h("summary", h("code", use.tool), " ", outcome),
    h(".sheet.stack", h(".text.code", exactly(use.arguments ?? {})), prose(use.result)),
  );
}

export class Chat {
  #underWay = h(".turns");
  /** The text of the latest turn, if the owner said it and it has no answer yet. */
  #unanswered = null;
  #lastAnswer = null;
  #actions = new Set();

  constructor(view) {
    this.view = view;
    this.history = slot(() => this.#load(), ".turns");
    this.element = h(
      ".scroll.from-end",
      { role: "log" },
      h(".narrow.stack", this.history, this.#underWay),
    );
    this.history.addEventListener("loaded", () => this.#showUnderWay());
    view.watch(["thread"], () => {
      fill(this.#underWay);
      this.history.refresh().then(() => (this.element.scrollTop = 0));
    });
    view.on("logged", this.history.update);
    view.on("task", ({ detail: task }) => {
      if (!OPERATIONS.includes(task.operation)) return;
      // The streamed text stays until the turn that holds it has been read.
      if (isRunning(task)) this.#showUnderWay();
      else this.history.update();
    });
  }

  get #tasks() {
    const { thread } = this.view.params;
    const isHere = ({ request }) => request.thread === thread || this.#actions.has(request.id);
    return thread ? tasksOf(this.view.space, OPERATIONS).filter(isHere) : [];
  }

  get answering() {
    return this.#tasks.find(isRunning);
  }

  async say(text) {
    const { view } = this;
    const known = view.params.thread;
    const thread = known ?? `chat-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
    const title = known ? undefined : shorten(text.trim().split("\n")[0], 60);
    await view.begin("chat", { text, thread, title });
    if (view.params.thread === known) view.set({ thread });
    this.element.scrollTop = 0;
  }

  stop() {
    return this.view.tell("stop_chat", { thread: this.view.params.thread });
  }

  #showUnderWay() {
    const task = this.answering ?? this.#tasks.at(-1);
    const asked = task?.request.text;
    const question = asked && asked !== this.#unanswered && bubble({ role: "user", text: asked });
    if (task && isRunning(task)) {
      // The log may have the answer a moment before the task has ended.
      if (task.text === this.#lastAnswer) return swap(this.#underWay, null);
      const answer = task.text && bubble({ role: "assistant", text: task.text });
      return swap(this.#underWay, [
        question,
        answer,
        meta(task.step || (!task.text && "Thinking…")),
      ]);
    }
    const problem = task?.error?.sentence ?? task?.reply?.cut_short;
    const again = (task?.error && asked) || this.#unanswered || (problem && asked);
    const retry =
      again && button("Ask again", () => this.say(again), "plain", { "data-key": "retry" });
    const notice =
      (problem || this.#unanswered) &&
      h(".notice", h("span.text", problem ?? "No answer has come."), retry);
    swap(this.#underWay, [task?.error && question, notice]);
  }

  async #load() {
    const { view } = this;
    const { thread } = view.params;
    if (!thread) {
      this.#unanswered = null;
      return empty(
        "chat",
        "Talk to your assistant",
        "It draws on this space, and shows what it recalled for each answer.",
      );
    }
    const [read, pending, latest] = await Promise.all([
      // A new chat is in the address before its first turn is in the log.
      view.ask("read_thread", { thread, latest: true, limit: TURNS_SHOWN }).catch((error) => {
        if (error.code !== 404) throw error;
        return { turns: [] };
      }),
      view.ask("list_proposals", { limit: 1000 }),
      view.ask("list_proposals", { status: "all", latest_first: true, limit: 50 }),
    ]);
    const isHere = ({ action }) => action?.thread === thread;
    const waiting = pending.proposals.filter(isHere);
    this.#actions = new Set([...waiting, ...latest.proposals.filter(isHere)].map(({ id }) => id));
    const replies = this.#tasks.map((task) => task.reply).filter(Boolean);
    const titleOf = await titlesOf(
      view,
      replies.flatMap((reply) => reply.recalled),
    );
    const logged = new Set(read.turns.map((turn) => toolUse(turn)?.tool));
    const shown = (turn) => {
      const [use, reply] = [toolUse(turn), replies.find((each) => each.turn === turn.id)];
      if (use) return toolLine(turn, use);
      return !turn.synthetic && [bubble(turn), reply && this.#grounds(reply, logged, titleOf)];
    };
    const last = read.turns.findLast((turn) => !turn.synthetic);
    const isOpen = last?.role === "user" && (this.answering || last === read.turns.at(-1));
    this.#lastAnswer = last?.role === "assistant" ? last.text : null;
    this.#unanswered = isOpen ? last.text : null;
    if (!read.turns.length && !this.#tasks.length)
      return empty("chat", "This chat is empty", "It may have been erased.");
    return [
      read.previous &&
        h("a.more.button", { href: view.href("threads", { thread }) }, "Read from the start"),
      read.turns.map(shown),
      await Promise.all(waiting.map((proposal) => this.#action(proposal))),
    ];
  }

  /** Tools that reach outside Memlane have a `logged` line of their own, with their outcome. */
  #grounds({ turn, recalled, tools }, logged, titleOf) {
    const link = (hit) =>
      h("a.row", { href: hitAddress(this.view, hit) }, hitContent(hit, titleOf));
    const own = [...new Set(tools)].filter((tool) => !logged.has(tool));
    const summary = h("summary", `Recalled ${count(recalled.length, "thing")}`);
    return h(
      ".grounds",
      meta(own.length > 0 && `Called ${own.join(", ")}`),
      recalled.length > 0
        ? h("details.recalled", { "data-key": turn }, summary, h(".list", recalled.map(link)))
        : meta("Nothing was recalled"),
    );
  }

  async #action(proposal) {
    const answer = (approve) => async () => {
      if (this.answering) throw new Error("Wait for the answer, or stop it.");
      await this.view.begin("answer_action", { id: proposal.id, approve });
    };
    const verdicts = h(
      ".controls",
      button("Allow", answer(true), "primary"),
      button("Deny", answer(false)),
    );
    return h(".card.stack", await wouldChange(this.view, proposal), verdicts);
  }
}
