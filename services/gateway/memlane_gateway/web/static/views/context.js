import { h, throttled } from "../lib/dom.js";
import { drafted } from "../lib/drafts.js";
import { count, number, shorten } from "../lib/format.js";
import { slot } from "../lib/slots.js";
import { empty, header, meta, section, textarea } from "../lib/widgets.js";
import { filter, labelFilters } from "../parts/filter.js";
import { hitAddress } from "../parts/hit.js";
import { titlesOf } from "../parts/titles.js";

const TYPING_MILLISECONDS = 250;
const BUDGETS = ["", "500", "1000", "4000", "8000"].map((tokens) => [
  tokens,
  `Up to ${number(tokens || 2000)} tokens`,
]);

async function explained(view, query, again) {
  if (!query.trim()) {
    const help =
      "For example: “What should I cook tonight?” No model is called, and nothing is recorded.";
    return empty("context", "Type what you would ask", help);
  }
  const { budget, project } = view.params;
  const asked = { query, project, budget: budget && Number(budget), explain: true, wait: 0.1 };
  const [found, { blocks }] = await Promise.all([
    view.ask("context", asked),
    view.ask("read_blocks"),
  ]);
  const hasBlocks = Boolean(found.stable) && blocks.some((block) => block.text);
  if (!found.complete) again();
  const titleOf = await titlesOf(view, found.reasons);
  const line = (reason) =>
    h(
      "a.row",
      {
        href: hitAddress(view, reason),
        "data-item": true,
        "data-key": `${reason.id} ${reason.text}`,
      },
      h(".text", { dir: "auto" }, shorten(reason.text, 300)),
      h(".reason", reason.why),
      meta(reason.thread ? shorten(titleOf(reason.thread), 80) : "A memory"),
    );
  const { true: included = [], false: left = [] } = Object.groupBy(
    found.reasons,
    (each) => each.included,
  );
  return [
    !found.complete && h("p.notice", "Still indexing, so this may change."),
    h(
      ".columns",
      section(
        `The exact context, ${count(found.tokens, "token")}`,
        found.text
          ? h("pre.card.told", { dir: "auto" }, found.text)
          : h("p.card", "Nothing. Memlane knows nothing that bears on this request."),
      ),
      h(
        ".stack",
        (included.length > 0 || hasBlocks) &&
          section(
            "Why each line is there",
            h(
              ".list",
              hasBlocks &&
                h(
                  "a.row",
                  { href: view.href("blocks") },
                  "Blocks",
                  h(".reason", "They are part of every context."),
                ),
              included.map(line),
            ),
          ),
        left.length > 0 &&
          h(
            "details.recalled",
            { "data-key": "left" },
            h("summary", `${number(left.length)} considered and left out`),
            h(".list", left.map(line)),
          ),
      ),
    ),
  ];
}

export default function context(view) {
  const request = drafted(
    textarea("request", "", {
      rows: 2,
      maxlength: 20_000,
      "data-focus": true,
      "aria-label": "Request",
      placeholder: "Ask as you would ask your assistant",
      oninput: throttled(() => result.refresh(), TYPING_MILLISECONDS),
    }),
    view.draft("request"),
  );
  request.value = view.params.q ?? request.value;
  const result = slot((again) => explained(view, request.value, again), ".stack");
  view.watch(["budget", "project"], result.refresh);
  return h(
    ".scroll.stack",
    header(
      "What would my assistant be told?",
      "This is what Memlane would put before a model, together with your request.",
      filter(view, "budget", "Budget", () => BUDGETS),
      labelFilters(view, ["project"]),
    ),
    request,
    view.live(result, "logged"),
  );
}
