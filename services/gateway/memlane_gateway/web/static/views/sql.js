import { fill, h } from "../lib/dom.js";
import { count, number, shorten } from "../lib/format.js";
import { button, header, meta, table, textarea } from "../lib/widgets.js";

const ROWS_SHOWN = 500;
const EXAMPLES = {
  "Longest threads": "SELECT title, turns, last_at\nFROM threads\nORDER BY turns DESC\nLIMIT 20",
  "Memories by kind":
    "SELECT kind, count(*) AS memories\nFROM current_memories\nGROUP BY ALL\nORDER BY 2 DESC",
  "Model spend": "SELECT model, purpose, sum(cost) AS dollars\nFROM model_usage\nGROUP BY ALL",
  "Every table": "SELECT name, column_names FROM (SHOW ALL TABLES)",
};

// Outlasts the view, so that a look at another one does not lose a draft.
let draft = Object.values(EXAMPLES)[0];

function cell(value) {
  if (value === null) return h("span.muted", "null");
  return h(".text", shorten(typeof value === "string" ? value : JSON.stringify(value), 500));
}

function result({ columns, rows, position }) {
  const cut = rows.length > ROWS_SHOWN && `the first ${number(ROWS_SHOWN)} shown`;
  const cells = (row) => columns.map((name) => cell(row[name]));
  return [
    meta(count(rows.length, "row"), cut, `at position ${number(position)}`),
    table(columns, rows.slice(0, ROWS_SHOWN).map(cells)),
  ];
}

export default function sql(view) {
  const output = h(".stack");
  // It is shown and not run, since any site can link here.
  draft = view.params.query ?? draft;
  const query = textarea("query", draft, {
    rows: 7,
    class: "code",
    dir: "ltr",
    spellcheck: "false",
    "data-focus": true,
    "aria-label": "Query",
    oninput: () => (draft = query.value),
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run.click(),
  });
  async function execute() {
    output.ariaBusy = "true";
    const failed = (error) => h("pre.notice.bad", { role: "alert" }, error.message);
    fill(output, await view.ask("sql", { query: query.value }).then(result, failed));
    output.ariaBusy = "false";
  }
  const run = button(["Run", h("kbd", { "aria-hidden": true }, "Ctrl ↵")], execute, "primary");
  function example([label, text]) {
    const use = () => {
      draft = query.value = text;
      run.click();
    };
    return button(label, use, "quiet");
  }
  return h(
    ".scroll.stack",
    header("SQL", "One read-only DuckDB statement on a current snapshot of this space."),
    query,
    h(".controls", run, Object.entries(EXAMPLES).map(example)),
    output,
  );
}
