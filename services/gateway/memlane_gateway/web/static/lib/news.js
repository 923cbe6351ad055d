// Follows a space's log, and tells the window: `logged` for any event, `committed` for any but turns.

import { follow } from "./api.js";
import { throttled } from "./dom.js";

const RETRY_MILLISECONDS = 2000;
const logged = throttled(() => dispatchEvent(new Event("logged")), 1500);
const committed = throttled(() => dispatchEvent(new Event("committed")), 400);

let space = null;
let following = null;

async function listen(signal) {
  while (!signal.aborted) {
    try {
      const stream = await follow(space, signal);
      document.body.classList.remove("offline");
      // Its opening counts as news too, since something may have happened before it.
      for await (const { data } of stream) {
        logged();
        if (!data.type?.startsWith("memlane.turns.")) committed();
      }
    } catch {
      if (!signal.aborted) document.body.classList.add("offline");
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

function restart() {
  following?.abort();
  following = new AbortController();
  // A browser allows six connections to a host, which six tabs' streams would use up.
  if (space && !document.hidden) listen(following.signal);
}

/** Null stops following. */
export function followSpace(name) {
  if (name === space) return;
  space = name;
  restart();
}

document.addEventListener("visibilitychange", restart);
