// Long work, which runs in the gateway so that a reload finds it again. The window is told `task`
// on each change, and `taskended` when one that was running ends.

import { send } from "./api.js";

const INTERRUPTED = {
  code: 503,
  sentence: "Memlane stopped before this had finished. Part of it may have been done.",
};

// The ids of running tasks are stored, so that one which a restart cut off is still reported.
const tasks = new Map(JSON.parse(sessionStorage.getItem("tasks")) ?? []);
// The tasks that the gateway's next list must hold, unless they are gone.
const expected = new Set();

const tell = (name, detail) => dispatchEvent(new CustomEvent(name, { detail }));
export const isRunning = (task) => task.state === "running";

function store() {
  const bare = ({ id, space, operation, started_at, state }) => [
    id,
    { id, space, operation, started_at, state, request: {}, revision: -1 },
  ];
  sessionStorage.setItem("tasks", JSON.stringify([...tasks.values()].filter(isRunning).map(bare)));
}

/** Takes in a task that the gateway has described. */
export function track(task) {
  const before = tasks.get(task.id);
  if (before?.revision > task.revision) return before;
  tasks.set(task.id, task);
  if (before?.state !== task.state) store();
  tell("task", task);
  if (before && isRunning(before) && !isRunning(task)) tell("taskended", task);
  return task;
}

function drop(task) {
  tasks.delete(task.id);
  tell("task", task);
}

/** A space's tasks of these operations, oldest first. */
export const tasksOf = (space, operations) =>
  [...tasks.values()].filter((task) => task.space === space && operations.includes(task.operation));

export function expectTasks(space) {
  for (const task of tasks.values()) if (task.space === space) expected.add(task.id);
}

export function hearTasks(space, { ids, changed }) {
  changed.forEach(track);
  for (const id of ids) expected.add(id);
  for (const task of [...tasks.values()]) {
    if (task.space !== space || !expected.has(task.id) || ids.includes(task.id)) continue;
    if (isRunning(task)) track({ ...task, state: "failed", error: INTERRUPTED });
    else if (task.error !== INTERRUPTED) drop(task);
  }
}

export async function begin(space, operation, body = {}) {
  const options = { body, headers: { Prefer: "respond-async" } };
  return track(await (await send("POST", `v1/spaces/${space}/${operation}`, options)).json());
}

export async function dismiss(task) {
  await send("DELETE", `v1/spaces/${task.space}/tasks/${task.id}`);
  drop(task);
}
