// A browser never fetches a module again once that has failed, so only a reload mends it.

let broken = false;

/** Whether an error says that a module could not be fetched. Each browser words it differently. */
export function isMissingModule(error) {
  const missing = error instanceof TypeError && /imported module|module script/.test(error.message);
  broken ||= missing;
  return missing;
}

addEventListener("resumed", () => broken && location.reload());
