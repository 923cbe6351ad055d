// Light or dark: the system's choice, until the owner makes their own.

import { h } from "./dom.js";

const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

function apply() {
  root.style.colorScheme = localStorage.getItem("theme") ?? "";
  dispatchEvent(new Event("themechange"));
}

export function switchTheme() {
  const system = SYSTEM_IS_DARK.matches ? "dark" : "light";
  if ((localStorage.getItem("theme") ?? system) !== system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", system === "dark" ? "light" : "dark");
  apply();
}

/** A colour of the style sheet, resolved for drawing on a canvas. */
export function colour(name) {
  const probe = root.appendChild(h("i", { style: { color: `var(--${name})` } }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

SYSTEM_IS_DARK.addEventListener("change", apply);
apply();
