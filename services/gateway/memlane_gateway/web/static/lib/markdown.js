// Markdown as elements. Only the library's tokens are used, so no string is ever parsed as markup.

import { lexer } from "../vendor/marked.min.js";
import { h } from "./dom.js";
import { outsideLink, prose, table } from "./widgets.js";

// Some input takes the lexer time that grows faster than its length.
const LONGEST = 20_000;

const inside = (token) => token.tokens?.map(drawn) ?? token.text;
const wrapped = (tag) => (token) => h(tag, inside(token));
const linked = (token) => outsideLink(token.href, { title: token.href }, inside(token));
const listed = (item) => h("li", inside(item));

const KINDS = {
  space: () => null,
  def: () => null,
  text: inside,
  escape: inside,
  paragraph: wrapped("p"),
  heading: wrapped("h3"),
  blockquote: wrapped("blockquote"),
  strong: wrapped("strong"),
  em: wrapped("em"),
  del: wrapped("s"),
  codespan: wrapped("code"),
  code: wrapped("pre.sheet"),
  br: () => "\n",
  hr: () => h("hr"),
  checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  list: ({ ordered, start, items }) =>
    ordered ? h("ol", { start }, items.map(listed)) : h("ul", items.map(listed)),
  table: ({ header, rows }) =>
    table(
      header.map(inside),
      rows.map((row) => row.map(inside)),
    ),
  link: linked,
  // Loading a picture would tell its server what was read, and what its address spells out.
  image: (token) => linked({ href: token.href, text: token.text || token.href }),
};

/** HTML, and whatever else is not listed, stays as it was written. */
function drawn(token) {
  return KINDS[token.type] ? KINDS[token.type](token) || null : token.raw;
}

export function markdown(text) {
  if (text.length > LONGEST) return prose(text);
  try {
    return h(".text.markdown", { dir: "auto" }, lexer(text).map(drawn));
  } catch {
    return prose(text); // nested too deeply
  }
}
