// Numbers, dates and text in the reader's own locale and time zone.

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const NUMBER = new Intl.NumberFormat();

export const TIME_ZONE = DAY.resolvedOptions().timeZone ?? "UTC";
export const day = (time) => time && DAY.format(new Date(time));
export const moment = (time) => time && MOMENT.format(new Date(time));
export const number = (value) => NUMBER.format(value);
export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const dollars = (value) => `$${value.toFixed(value > 0 && value < 0.01 ? 4 : 2)}`;

/** A date input's value as RFC 3339, at a local time of day. Undefined if it is no date. */
export function onDay(date, time) {
  const local = new Date(`${date}T${time}`);
  return Number.isNaN(local.getTime()) || local.getFullYear() < 1001
    ? undefined
    : local.toISOString();
}

/** A time's local day, as a date input's value. */
export function dateOf(time) {
  if (!time) return "";
  const local = new Date(time);
  const parts = [local.getFullYear(), local.getMonth() + 1, local.getDate()];
  return parts.map((part) => String(part).padStart(2, "0")).join("-");
}

export function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length).toWellFormed().trimEnd()}…` : text;
}

/** JSON in which no character is invisible or reorders its neighbours. */
export function exactly(value) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const hidden = /[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u007f-\u00a0]/gu;
  return JSON.stringify(value, null, 2).replace(hidden, (found) =>
    found.split("").map(escape).join(""),
  );
}
