// What surrounds every view: the space picker, the navigation and the keys that work everywhere.

import { get, operate } from "../lib/api.js";
import { fill, h, keyIsTaken } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { switchTheme } from "../lib/theme.js";
import { address } from "../lib/view.js";
import { dialog, iconButton, select, toasts } from "../lib/widgets.js";
import { signOut } from "./sign-in.js";

/** Each view's label, and the key that leads to it after G. */
export const VIEWS = new Map([
  ["search", ["Search", "s"]],
  ["memories", ["Memories", "m"]],
  ["review", ["Review", "r"]],
  ["graph", ["Graph", "g"]],
  ["blocks", ["Blocks", "b"]],
  ["threads", ["Threads", "t"]],
  ["chat", ["Chat", "c"]],
  ["activity", ["Activity", "a"]],
  ["sql", ["SQL", "q"]],
  ["import", ["Import", "i"]],
]);
const HIDDEN_POLL_MILLISECONDS = 30_000;
const KEYS = [
  ["/", "Search"],
  ["J K", "Next and previous in a list"],
  ["A R E", "In Review: approve, reject, edit"],
  ["X *", "In Review: select one, select all"],
  ["Ctrl Enter", "Save a form, or run SQL"],
  ...VIEWS.values().map(([label, key]) => [`G ${key.toUpperCase()}`, `Go to ${label}`]),
];

function showKeys() {
  const line = ([keys, does]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", does),
  ];
  dialog({ title: "Keyboard", body: h("dl.keys", KEYS.map(line)) });
}

export class Frame {
  main = h("main", { tabindex: -1 });
  #links = h("nav.views", { "aria-label": "Views" });
  #picker = h(".space");
  #waiting = h("span.count");
  #afterG = false;

  constructor(session) {
    this.session = session;
    const skip = h("button.skip", { onclick: () => this.main.focus() }, "Skip to content");
    const tools = h(
      ".tools",
      iconButton("theme", "Light or dark", switchTheme),
      iconButton("keys", "Keyboard shortcuts", showKeys),
      iconButton("leave", "Sign out", signOut),
    );
    const brand = h(".brand", h("img", { src: "static/icon.svg", alt: "" }), "Memlane");
    const offline = h(
      ".offline-note",
      { role: "status" },
      "Memlane does not answer. Trying again…",
    );
    const side = h("header.side", brand, this.#picker, this.#links, tools);
    fill(document.body, skip, side, this.main, offline, toasts);
    addEventListener("keydown", (event) => this.#press(event));
    for (const news of ["written", "committed"]) addEventListener(news, () => this.#countWaiting());
    // A hidden tab follows no stream, and its title is how the owner learns of a proposal.
    setInterval(() => document.hidden && this.#countWaiting(), HIDDEN_POLL_MILLISECONDS);
  }

  show(space, name) {
    const link = ([view, [label]]) =>
      h(
        "a",
        {
          href: address(space, view),
          "aria-current": view === name ? "page" : null,
          // The time from pointing to clicking is enough to load a view and its library.
          onpointerenter: () => import(`../views/${view}.js`).catch(() => {}),
        },
        icon(view),
        h("span", label),
        view === "review" && this.#waiting,
      );
    fill(this.#links, [...VIEWS].map(link));
    this.#links
      .querySelector("[aria-current]")
      .scrollIntoView({ block: "nearest", inline: "center" });
    this.name = name;
    this.#entitle();
    if (space === this.space) return;
    this.space = space;
    this.#listSpaces();
    this.#countWaiting();
  }

  async #listSpaces() {
    const show = (names) => {
      const choose = (space) => (location.hash = address(space, this.name));
      fill(
        this.#picker,
        select(
          "Space",
          names.map((name) => [name, name]),
          this.space,
          choose,
        ),
      );
    };
    show([]);
    // The view reports an outage, so the frame need not.
    if (!this.session.space)
      await get("v1/spaces").then(
        ({ spaces }) => show(spaces),
        () => {},
      );
  }

  async #countWaiting() {
    const { space } = this;
    const { pending } = await operate(space, "describe").catch(() => ({}));
    if (space !== this.space) return;
    fill(this.#waiting, pending > 0 && number(pending));
    this.#entitle();
  }

  #entitle() {
    const waiting = this.#waiting.textContent;
    document.title = `${waiting && `(${waiting}) `}${VIEWS.get(this.name)[0]} · Memlane`;
  }

  #step(by) {
    const items = [...this.main.querySelectorAll("[data-item]")];
    const place = items.indexOf(document.activeElement.closest("[data-item]"));
    const marked = items.find((item) => item.ariaCurrent === "true");
    (place < 0 ? (marked ?? items[0]) : items[place + by])?.focus();
  }

  #search() {
    if (this.name === "search") this.main.querySelector("input").select();
    else location.hash = address(this.space, "search");
  }

  #press(event) {
    if (keyIsTaken(event)) return;
    const [target] = [...VIEWS].find(([, [, key]]) => this.#afterG && key === event.key) ?? [];
    this.#afterG = !target && event.key === "g";
    const inList = event.target.matches("[data-item]");
    const work = target
      ? () => (location.hash = address(this.space, target))
      : {
          "/": () => this.#search(),
          "?": showKeys,
          j: () => this.#step(1),
          k: () => this.#step(-1),
          ArrowDown: inList && (() => this.#step(1)),
          ArrowUp: inList && (() => this.#step(-1)),
        }[event.key];
    if (!work) return;
    event.preventDefault();
    work();
  }
}
