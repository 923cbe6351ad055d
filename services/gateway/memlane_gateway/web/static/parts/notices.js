// What the owner should know in any view: work that is under way, and reminders that have come due.

import { operate } from "../lib/api.js";
import { h, oneAtATime } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { swap } from "../lib/slots.js";
import { isRunning, tasksOf } from "../lib/tasks.js";
import { address } from "../lib/view.js";
import { button, toast } from "../lib/widgets.js";
import { WORK, erasedCounts, progress, workName } from "./work.js";

const DAY = 86_400_000;
const REMINDERS_SHOWN = 3;

/** It has come due, and neither an assistant nor the owner has dealt with it. */
export const isUndelivered = (job) =>
  job.kind === "reminder" &&
  Boolean(job.last_due) &&
  !(job.last_finished && new Date(job.last_finished) >= new Date(job.last_due));

function whereIs({ space, operation, request, reply }) {
  const view = WORK[operation][1];
  return address(space, view, view === "chat" ? { thread: reply?.thread ?? request.thread } : {});
}

export class Notices {
  // One request at a time, or a scheduler that is down would tie up the browser's connections.
  #remind = oneAtATime(() => this.#showReminders());
  #work = h("div");
  #reminders = h("div", { role: "status" });
  element = h(".notices", this.#reminders, this.#work);

  constructor() {
    addEventListener("task", () => this.#showWork());
    addEventListener("taskended", ({ detail }) => this.#announce(detail));
    for (const news of ["committed", "resumed"]) addEventListener(news, () => this.#remind());
  }

  show(space, view) {
    const moved = space !== this.space;
    Object.assign(this, { space, view });
    this.#showWork();
    if (!moved) return;
    swap(this.#reminders, null);
    this.#remind();
  }

  #showWork() {
    const elsewhere = Object.keys(WORK).filter((operation) => WORK[operation][1] !== this.view);
    const line = (task) => {
      const href = whereIs(task);
      return h(".strip", h("a", { href, "data-key": task.id }, workName(task)), progress(task));
    };
    swap(this.#work, tasksOf(this.space, elsewhere).filter(isRunning).map(line));
  }

  #announce(task) {
    if (task.space !== this.space || !WORK[task.operation]) return;
    if (task.operation === "erase" && task.reply)
      return toast(`Erased ${erasedCounts(task.reply)}.`);
    if (WORK[task.operation][1] === this.view) return;
    const link = h("a", { href: whereIs(task) }, "See the outcome");
    if (task.error) toast([`${workName(task)} failed. ${task.error.sentence}`, link], "bad");
    else toast([`${workName(task)} has ended.`, link]);
  }

  async #showReminders() {
    const { space } = this;
    const listed = await operate(space, "list_jobs", { kind: "reminder" }).catch(() => null);
    if (!listed || space !== this.space) return;
    const seenKey = (job) => `reminder ${space} ${job.id}`;
    // One that the assistant has passed on is shown for a day, since its chat may not be open.
    const isNew = (job) =>
      job.last_due &&
      Date.now() - new Date(job.last_due) < DAY &&
      localStorage.getItem(seenKey(job)) !== job.last_due;
    const line = (job) => {
      const done = async () => {
        if (isUndelivered(job))
          await operate(space, "finish_job", { id: job.id, slot: job.last_due });
        localStorage.setItem(seenKey(job), job.last_due);
        dispatchEvent(new Event("written"));
        this.#remind();
      };
      return h(
        ".strip.reminder",
        h("strong", "Reminder"),
        h("span.text", { dir: "auto" }, job.text),
        h("span.muted", moment(job.last_due)),
        button("Done", done, "link.end", { "data-key": job.id }),
      );
    };
    const due = listed.jobs.filter((job) => isUndelivered(job) || isNew(job));
    const more = due.length - REMINDERS_SHOWN;
    swap(this.#reminders, [
      due.slice(0, REMINDERS_SHOWN).map(line),
      more > 0 && h(".strip.reminder", `${more} more will follow these.`),
    ]);
  }
}
