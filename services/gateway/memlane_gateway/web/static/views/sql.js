import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { drafted } from "../lib/drafts.js";
import { count, number } from "../lib/format.js";
import { button, header, meta, prose, table, textarea, toast } from "../lib/widgets.js";

const ROWS_SHOWN = 500;
const CELL_CHARACTERS = 500;
const EXAMPLES = {
  "Longest threads": "SELECT title, turns, last_at\nFROM threads\nORDER BY turns DESC\nLIMIT 20",
  "Memories by kind":
    "SELECT kind, count(*) AS memories\nFROM current_memories\nGROUP BY ALL\nORDER BY 2 DESC",
  "Model spend": "SELECT model, purpose, sum(cost) AS dollars\nFROM model_usage\nGROUP BY ALL",
  "Every table": "SELECT name, column_names FROM (SHOW ALL TABLES)",
};

/** Keeps the digits of an integer that is too large for JavaScript's numbers. */
function exact(_, value, context) {
  const isTooLarge = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isTooLarge && context ? JSON.rawJSON(context.source) : value;
}

function cell(value) {
  if (value === null) return h("span.muted", "null");
  return prose(typeof value === "string" ? value : JSON.stringify(value), CELL_CHARACTERS);
}

async function result(space, query, signal) {
  const response = await send("POST", `v1/spaces/${space}/sql`, { body: { query }, signal });
  const { columns, rows, position } = JSON.parse(await response.text(), exact);
  const cut = rows.length > ROWS_SHOWN && `the first ${number(ROWS_SHOWN)} shown`;
  const cells = (row) => columns.map((name) => cell(row[name]));
  return [
    meta(count(rows.length, "row"), cut, `at position ${number(position)}`),
    table(columns, rows.slice(0, ROWS_SHOWN).map(cells)),
  ];
}

export default function sql(view) {
  const [output, draft] = [h(".stack"), view.draft("sql")];
  let running;
  const query = drafted(
    textarea("query", Object.values(EXAMPLES)[0], {
      rows: 7,
      class: "code",
      dir: "ltr",
      spellcheck: "false",
      "data-focus": true,
      "aria-label": "Query",
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && execute(),
    }),
    draft,
  );
  // It is shown and not run, since any site can link here.
  query.value = view.params.query ?? query.value;

  /** A new query takes the place of one that is still running. */
  async function execute() {
    running?.abort();
    running = new AbortController();
    const [text, signal] = [query.value, AbortSignal.any([running.signal, view.signal])];
    fill(output).ariaBusy = "true";
    const failed = (error) => h("pre.notice.bad", { role: "alert" }, error.message);
    const shown = await result(view.space, text, signal).catch(failed);
    if (signal.aborted) return;
    const ran = h("details", h("summary", "The query that gave this"), h("pre.sheet", text));
    fill(output, shown, ran).ariaBusy = "false";
  }
  function example([label, text]) {
    function use() {
      const typed = draft.read();
      query.value = text;
      if (typed)
        toast([
          "Your own query is kept.",
          button("Bring it back", () => (query.value = typed), "link"),
        ]);
      execute();
    }
    return button(label, use, "quiet");
  }
  view.on("erased", () => fill(output));
  const run = button(
    ["Run", h("kbd", { "aria-hidden": true }, "Ctrl ↵")],
    () => void execute(),
    "primary",
  );
  return h(
    ".scroll.stack",
    header("SQL", "One read-only DuckDB statement on a current snapshot of this space."),
    query,
    h(".controls", run, Object.entries(EXAMPLES).map(example)),
    output,
  );
}
