import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { capital, count, day, number } from "../lib/format.js";
import { slot } from "../lib/slots.js";
import {
  badge,
  button,
  empty,
  field,
  header,
  meta,
  tabs,
  textarea,
  toast,
} from "../lib/widgets.js";

const BUDGET = 8000;
const LARGEST_BUDGET = 64_000;
const ENTRIES_SHOWN = 6;
const HEADINGS = {
  identity: "Who you are",
  answers: "How you want answers",
  other: "Other things",
};

/** Makes a change, and offers to take it back. */
async function undoable(view, done, operation, body, undo) {
  await view.tell(operation, body);
  toast([done, button("Undo", () => view.tell(operation, { ...body, ...undo }), "link")]);
}

function thatIsWrong(view, { type, thread, id, text }, draft) {
  const hint = `Leave it empty to have it ${type === "memory" ? "retracted" : "hidden"}, with nothing in its place.`;
  return dialog({
    title: "What is true instead?",
    body: [h("q.text", { dir: "auto" }, text), field("In your words", textarea("text", ""), hint)],
    confirm: "Put it right",
    draft,
    async submit({ text: truth }) {
      if (type === "memory") {
        await view.tell(truth ? "correct" : "retract", { id, text: truth });
      } else {
        if (truth) await view.tell("remember", { text: truth });
        await view.tell("hide_statement", { thread, id, text });
      }
      toast("Your assistants will no longer be told that.");
    },
  });
}

function actions(view, entry) {
  const { thread, id, text } = entry;
  const action = (label, work) =>
    button(label, work, "link", { "data-key": `${label} ${thread} ${id} ${text}` });
  const statement = { thread, id, text };
  if (view.params.tab === "hidden")
    return action("Show again", () => view.tell("hide_statement", { ...statement, hidden: false }));
  const hide = () => undoable(view, "Hidden.", "hide_statement", statement, { hidden: false });
  const marked = "Nothing in that conversation counts as being about you now.";
  const fiction = () =>
    undoable(view, marked, "mark_thread", { thread, fiction: true }, { fiction: null });
  // One turn may hold several statements, which only their texts tell apart.
  const name = `edit statement ${thread} ${id} ${text}`;
  const putRight = view.form(name, (draft) => thatIsWrong(view, entry, draft));
  return [
    action("That’s wrong", putRight),
    entry.type === "turn" && [action("Hide", hide), action("This was fiction", fiction)],
  ];
}

function shown(view, entry) {
  const { type, thread, id } = entry;
  const [href, title] =
    type === "turn"
      ? [view.href("threads", { thread, turn: id }), "Open the conversation"]
      : [view.href("memories", { memory: id }), "Open the memory"];
  return h(
    "li.entry",
    h(".text", { dir: "auto" }, entry.text),
    meta(
      h("a", { href, title }, day(entry.at)),
      entry.change && badge("a change", "amber"),
      h("span.entry-actions", actions(view, entry)),
    ),
  );
}

/** Entries by topic, latest first. A topic in which something has changed is a timeline. */
function topics(view, entries) {
  const topic = (own) => {
    const changed = own.length > 1 && own.some((entry) => entry.change);
    return h(
      changed ? "ol.timeline" : "ul.entries",
      own.map((entry) => shown(view, entry)),
    );
  };
  const groups = [...Map.groupBy(entries, (entry) => entry.topic).values()];
  // What a change replaced may be worded so differently that it has another topic.
  const hasLoneChange = groups.some((own) => own.length === 1 && own[0].change);
  return (hasLoneChange ? [entries] : groups).map(topic);
}

function facet(view, { name, entries }) {
  const latest = entries.toReversed();
  const earlier = latest.slice(ENTRIES_SHOWN);
  const rest = h(
    "details",
    { "data-key": name },
    h("summary", `${number(earlier.length)} earlier`),
  );
  // They are built when asked for, since a long history has hundreds.
  rest.addEventListener("toggle", () => rest.append(...topics(view, earlier)), { once: true });
  return h(
    "section.card.facet",
    h("h2", HEADINGS[name] ?? capital(name)),
    topics(view, latest.slice(0, ENTRIES_SHOWN)),
    earlier.length > 0 && rest,
  );
}

function firstSteps(view) {
  const step = (title, about, action) =>
    h("li.card.stack", h("h2", title), h("p.muted", about), action);
  const link = (name, label, tone = "plain") =>
    h(`a.button.${tone}`, { href: view.href(name) }, label);
  return [
    empty(
      "about",
      "Memlane does not know you yet",
      "It learns from your conversations. Here are three ways to start.",
    ),
    h(
      "ol.steps",
      step(
        "Import your history",
        "Bring an export from ChatGPT, Claude or another app.",
        link("import", "Import", "primary"),
      ),
      step(
        "Connect a client",
        "Run this in a terminal to see which chat apps and coding agents can be connected.",
        h("pre.sheet", "memlane connect"),
      ),
      step(
        "Choose a model",
        "It is optional. With one, you can chat here, and sleep learns more.",
        link("settings", "Open Settings"),
      ),
    ),
  ];
}

async function nothing(view, complete) {
  if (view.params.tab === "hidden")
    return empty(
      "about",
      "Nothing is hidden",
      "What you hide is kept from every assistant, and listed here.",
    );
  const space = await view.ask("describe");
  if (!space.turns && !space.memories) return firstSteps(view);
  if (!complete)
    return empty(
      "about",
      "Reading your conversations",
      "What they say of you appears here as it is found.",
    );
  if (!space.recall_turns)
    return empty(
      "about",
      "Conversations are left out",
      "Only memories are used. ",
      h("a", { href: view.href("settings") }, "Change that in Settings"),
      ".",
    );
  return empty(
    "about",
    "Nothing about you yet",
    `Memlane found nothing lasting about you in ${count(space.turns, "turn")}.`,
  );
}

export default function about(view) {
  let budget = BUDGET;
  const profile = slot(async (again) => {
    const found = await view.ask("profile", {
      budget,
      hidden: view.params.tab === "hidden",
      wait: 0.1,
    });
    if (!found.complete) again();
    if (!found.facets.length) return nothing(view, found.complete);
    const more = () => {
      budget *= 2;
      return profile.refresh();
    };
    return [
      !found.complete && h("p.notice", "Still reading your conversations, so more may come."),
      h(
        ".facets",
        found.facets.map((each) => facet(view, each)),
      ),
      found.omitted > 0 &&
        (budget < LARGEST_BUDGET
          ? button("Show less certain entries too", more, "more")
          : meta(`About ${number(found.omitted)} less certain entries are not shown.`)),
    ];
  }, ".stack");
  view.watch(["tab"], profile.refresh);
  const preview = h("a.button", { href: view.href("context") }, "What would my assistant be told?");
  return h(
    ".scroll",
    header("About me", "What Memlane knows about you, and where you said it.", preview),
    tabs(view, "tab", { known: "Known", hidden: "Hidden" }),
    view.live(profile, "logged"),
  );
}
