import { get } from "../lib/api.js";
import { fill, h, throttled } from "../lib/dom.js";
import { count, shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { slot } from "../lib/slots.js";
import { attempt, button, empty, header, meta, select, textarea, toast } from "../lib/widgets.js";
import { bubble, title } from "../parts/conversation.js";
import { hitContent, opening } from "../parts/hit.js";
import { wouldChange } from "../parts/proposal.js";

const SOURCE = "memlane-chat";
const TURNS_SHOWN = 100;
const REDRAW_MILLISECONDS = 60;

// What was recalled comes with an answer and is not in the log, so it is kept here by turn.
const replies = new Map();
addEventListener("erased", () => replies.clear());

function grounds(view, { turn, recalled, tools, cut_short }) {
  const link = (hit) =>
    h(
      "a.row",
      { href: view.href(hit.type === "turn" ? "threads" : "memories", opening(hit)) },
      hitContent(hit),
    );
  const summary = h("summary", `Recalled ${count(recalled.length, "thing")}`);
  return [
    meta(tools.length > 0 && `Used ${[...new Set(tools)].join(", ")}`, cut_short),
    recalled.length > 0
      ? h("details.recalled", { "data-key": turn }, summary, h(".list", recalled.map(link)))
      : meta("Nothing was recalled"),
  ];
}

class Conversation {
  #underWay = h(".turns");
  #answering = null;

  constructor(view) {
    this.view = view;
    this.history = slot(() => this.#load(), ".turns");
    this.element = h(
      ".scroll.from-end",
      { role: "log" },
      h(".narrow.stack", this.history, this.#underWay),
    );
    view.watch(["thread"], () => {
      this.#underWay.hidden = this.#answering !== view.params.thread;
      this.history.refresh().then(() => this.#toEnd());
    });
    view.on("logged", () => this.busy || this.history.update());
  }

  #toEnd() {
    this.element.scrollTop = 0;
  }

  async #load() {
    const { view } = this;
    const { thread } = view.params;
    if (!thread) {
      return empty(
        "chat",
        "Talk to your assistant",
        "It draws on this space, and shows what it recalled for each answer.",
      );
    }
    const [read, { proposals }] = await Promise.all([
      view.ask("read_thread", { thread, latest: true, limit: TURNS_SHOWN }),
      view.ask("list_proposals", { limit: 1000 }),
    ]);
    const said = (turn) => {
      const reply = replies.get(JSON.stringify([view.space, thread, turn.id]));
      return [bubble(turn), reply && h(".grounds", grounds(view, reply))];
    };
    const waiting = proposals.filter(({ action }) => action?.thread === thread);
    return [
      read.previous &&
        h("a.more.button", { href: view.href("threads", { thread }) }, "Read from the start"),
      read.turns.filter((turn) => !turn.synthetic).map(said),
      await Promise.all(waiting.map((proposal) => this.#action(proposal))),
    ];
  }

  async #action(proposal) {
    const answer = (approve) => () => this.#hear("answer_action", { id: proposal.id, approve });
    const verdicts = h(
      ".controls",
      button("Allow", answer(true), "primary"),
      button("Deny", answer(false)),
    );
    return h(".card.stack", await wouldChange(this.view, proposal), verdicts);
  }

  get busy() {
    return Boolean(this.#answering);
  }

  say(text) {
    const thread =
      this.view.params.thread ?? `chat-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
    if (!this.view.params.thread) fill(this.history);
    const named = !this.view.params.thread && { title: shorten(text.trim().split("\n")[0], 60) };
    return this.#hear("chat", { text, thread, ...named }, bubble({ role: "user", text }));
  }

  stop() {
    return this.view.tell("stop_chat", { thread: this.#answering });
  }

  async #hear(operation, body, asked) {
    if (this.busy) throw new Error("Wait for the answer, or stop it.");
    const { view } = this;
    const from = view.params.thread;
    const [answer, doing] = [bubble({ role: "assistant", text: "" }), meta("Thinking…")];
    let heard = "";
    const redraw = throttled(
      () => answer.lastChild.replaceWith(markdown(heard)),
      REDRAW_MILLISECONDS,
    );
    const hear = (name, { kind, text }) => {
      if (name !== "piece") return;
      fill(doing, kind === "tool" && `Using ${text}…`);
      if (kind !== "text") return;
      heard += text;
      redraw();
    };
    this.#answering = body.thread ?? from;
    fill(this.#underWay, asked, answer, doing).hidden = false;
    this.#toEnd();
    try {
      const reply = await view.tell(operation, body, { hear });
      replies.set(JSON.stringify([view.space, reply.thread, reply.turn]), reply);
      if (!reply.turn && reply.cut_short) toast(reply.cut_short, "bad");
      if (!view.signal.aborted && view.params.thread === from) view.set({ thread: reply.thread });
    } finally {
      await this.history.refresh();
      this.#answering = null;
      fill(this.#underWay);
    }
  }
}

function composer(conversation) {
  const text = textarea("text", "", {
    rows: 1,
    "data-focus": true,
    "aria-label": "Message",
    placeholder: "Write a message",
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      attempt(say);
    },
  });
  async function say() {
    const said = text.value;
    if (!said.trim() || conversation.busy) return;
    text.value = "";
    [send.hidden, stop.hidden] = [true, false];
    try {
      await conversation.say(said);
    } catch (error) {
      text.value ||= said;
      throw error;
    } finally {
      [send.hidden, stop.hidden] = [false, true];
    }
  }
  const send = button("Send", say, "primary");
  const stop = button("Stop", () => conversation.stop(), "plain", { hidden: true });
  return h(".composer", text, send, stop);
}

function assistantNotice(view) {
  const element = h(".stack");
  const show = (...notices) =>
    fill(
      element,
      notices.map((notice) => h(".notice", h("p", notice))),
    );
  const absent = [
    "The assistant is not running. Set ",
    h("code", "MEMLANE_MODEL"),
    ", then run ",
    h("code", "memlane down"),
    " and ",
    h("code", "memlane up --detach"),
    ".",
  ];
  let answered = false;
  view
    .ask("describe_assistant")
    .then(
      ({ problems }) => show(...problems),
      (error) => show(error.code === 503 ? absent : error.message),
    )
    .then(() => (answered = true));
  // That call waits for a worker to turn up, where the list of workers tells at once.
  if (!view.session.space) {
    get("v1/workers", { signal: view.signal }).then(
      ({ workers }) => answered || workers.some(({ name }) => name === "assistant") || show(absent),
      () => {},
    );
  }
  return element;
}

export default function chat(view) {
  const conversation = new Conversation(view);
  const picker = slot(async () => {
    const { threads } = await view.ask("list_threads", { source: SOURCE });
    const options = [
      ["", "Earlier chats"],
      ...threads.map((each) => [each.thread, shorten(title(each), 60)]),
    ];
    return (
      threads.length > 0 &&
      select("Chat", options, view.params.thread ?? "", (thread) => view.go({ thread }))
    );
  });
  view.watch(["thread"], picker.refresh);
  const fresh = h("a.button", { href: view.href("chat") }, icon("plus"), "New chat");
  return [
    header("Chat", "An assistant that lives on this memory.", picker, fresh),
    conversation.element,
    h(".dock", h(".narrow.stack", assistantNotice(view), composer(conversation))),
  ];
}
