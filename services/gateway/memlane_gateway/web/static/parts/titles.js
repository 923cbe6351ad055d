// The names by which people know their threads.

// The chat proxy's threads have no title, and names that say nothing.
export const title = (thread) =>
  thread.title || (thread.source === "memlane-proxy" && thread.opening) || thread.thread;

/** Looks up the threads that these hits or sources are in, and gives a function from name to title. */
export async function titlesOf(view, items) {
  const names = [...new Set(items.map((item) => item.thread).filter(Boolean))].slice(0, 1000);
  const { threads } = names.length
    ? await view.ask("list_threads", { threads: names, limit: names.length })
    : { threads: [] };
  const titles = new Map(threads.map((thread) => [thread.thread, title(thread)]));
  return (name) => titles.get(name) ?? name;
}

/** The program that recorded a thread, or the format that it was imported from. */
export const origin = ({ source }) => source.replace(/^memlane-import\/(.*)/, "imported ($1)");
