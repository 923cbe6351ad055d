// Follows a space's log and tasks, and tells the window: `logged` for any event, `committed` for
// any but turns, `erased` for an erasure, and `resumed` when news may have been missed.

import { follow } from "./api.js";
import { throttled } from "./dom.js";
import { expectTasks, hearTasks } from "./tasks.js";

const RETRY_MILLISECONDS = 1000;
const tell = (name, detail) => dispatchEvent(new CustomEvent(name, { detail }));
const logged = throttled(() => tell("logged"), 1500);
const committed = throttled(() => tell("committed"), 400);

let space = null;
let following = null;

function hear({ type = "", changes = [] }) {
  logged();
  if (!type.startsWith("memlane.turns.")) committed();
  if (changes.some((change) => change.startsWith("erasure."))) tell("erased", space);
}

async function listen(signal, missed) {
  while (!signal.aborted) {
    try {
      expectTasks(space);
      const stream = await follow(space, signal);
      document.body.classList.remove("offline");
      if (missed) tell("resumed");
      // Its opening counts as news too, since something may have happened before it.
      for await (const { name, data } of stream) {
        if (name === "tasks") hearTasks(space, data);
        else hear(data);
      }
    } catch (error) {
      const isOutage = !signal.aborted && !(error.code < 500);
      if (isOutage) document.body.classList.add("offline");
    }
    missed = true;
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

function restart(missed) {
  following?.abort();
  following = new AbortController();
  // A browser allows six connections to a host, which six tabs' streams would use up.
  if (space && !document.hidden) listen(following.signal, missed);
}

export function followSpace(name) {
  if (name === space) return;
  space = name;
  restart(document.body.classList.contains("offline"));
}

document.addEventListener("visibilitychange", () => restart(true));
