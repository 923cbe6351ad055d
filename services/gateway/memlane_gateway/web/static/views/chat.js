import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { drafted } from "../lib/drafts.js";
import { shorten } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { slot } from "../lib/slots.js";
import { button, header, select, textarea } from "../lib/widgets.js";
import { Chat } from "../parts/chat.js";
import { title } from "../parts/titles.js";

const SOURCE = "memlane-chat";
const CHATS_LISTED = 50;
// No thread has this name, because a name is never blank.
const OLDER = " ";

function composer(view, chat) {
  const draft = view.draft("chat");
  const text = drafted(
    textarea("text", "", {
      rows: 1,
      "data-focus": true,
      "aria-label": "Message",
      placeholder: "Write a message",
      onkeydown(event) {
        if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
        event.preventDefault();
        send.click();
      },
    }),
    draft,
  );
  async function say() {
    const said = text.value;
    if (!said.trim() || chat.answering) return;
    await chat.say(said);
    draft.write((text.value = text.value.replace(said, "")));
  }
  const send = button("Send", say, "primary");
  const stop = button("Stop", () => chat.stop(), "plain", { hidden: true });
  function show() {
    const hadFocus = [send, stop].includes(document.activeElement);
    [send.hidden, stop.hidden] = [Boolean(chat.answering), !chat.answering];
    if (hadFocus && document.activeElement.hidden) text.focus();
  }
  view.on("task", show);
  view.watch(["thread"], show);
  show();
  return Object.assign(h(".composer", text, send, stop), { send });
}

/** Says why the assistant cannot answer, and keeps `send` disabled for as long as that lasts. */
function assistantNotice(view, send) {
  const notice = (...content) => h(".notice", h("p", content));
  const details = h(".stack");
  async function absence() {
    const { model } = await view.ask("sleep_status");
    if (model)
      return notice(
        "The assistant is not running. If it does not start, see ",
        h("code", "memlane status"),
        ".",
      );
    const choose = h("a", { href: view.href("settings") }, "Choose one in Settings");
    return notice(
      "Chat needs a language model. ",
      choose,
      ", or run ",
      h("code", "memlane model"),
      ".",
    );
  }
  // Asking the assistant would wait for one to turn up, where the list of workers tells at once.
  const isRunning = async () =>
    view.session.space
      ? Boolean((await view.ask("sleep_status")).model)
      : (await get("v1/workers", { signal: view.signal })).workers.some(
          ({ name }) => name === "assistant",
        );
  const presence = slot(async (again) => {
    send.disabled = !(await isRunning());
    if (send.disabled) {
      again();
      return absence();
    }
    // This also loads the model's library, which takes a while, so the view does not wait for it.
    view.ask("describe_assistant").then(
      ({ problems }) =>
        fill(
          details,
          problems.map((each) => notice(each)),
        ),
      () => {},
    );
    return null;
  });
  return [presence, details];
}

function picker(view) {
  return slot(async () => {
    const { threads, total } = await view.ask("list_threads", {
      source: SOURCE,
      limit: CHATS_LISTED,
    });
    const options = [
      ["", "Earlier chats"],
      ...threads.map((each) => [each.thread, shorten(title(each), 60)]),
      ...(total > threads.length ? [[OLDER, `Find one of all ${total}…`]] : []),
    ];
    const choose = (thread) =>
      thread === OLDER
        ? (location.hash = view.href("threads", { source: SOURCE }))
        : view.go({ thread });
    const known = options.some(([name]) => name === view.params.thread);
    return (
      total > 0 &&
      select("Chat", options, known ? view.params.thread : "", choose, { "data-key": "chat" })
    );
  });
}

export default function chatView(view) {
  const chat = new Chat(view);
  const [earlier, writing] = [view.live(picker(view), "logged"), composer(view, chat)];
  view.watch(["thread"], earlier.refresh);
  const fresh = h("a.button", { href: view.href("chat") }, icon("plus"), "New chat");
  return [
    header("Chat", "An assistant that lives on this memory.", earlier, fresh),
    chat.element,
    h(".dock", h(".narrow.stack", assistantNotice(view, writing.send), writing)),
  ];
}
