// The public HTTP API.

// Another site cannot add a header of its own without the gateway's leave, so this one shows
// that a request with the cookie comes from the page.
const FROM_THE_PAGE = { "X-Memlane-Page": "1" };
const STREAM = { Accept: "text/event-stream" };
const UNREACHABLE = "Memlane does not answer. Start it with `memlane up --detach`.";

export class Refusal extends Error {
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

function refusal(status, text) {
  if (status === 401) dispatchEvent(new Event("unauthorised"));
  try {
    return new Refusal({ message: JSON.parse(text).error.message, code: status });
  } catch {
    return new Refusal({ message: `The server answered with status ${status}.`, code: status });
  }
}

export async function send(method, path, { body, headers, signal } = {}) {
  const json = body && { "Content-Type": "application/json" };
  const options = { method, signal, headers: { ...FROM_THE_PAGE, ...json, ...headers } };
  const response = await fetch(path, { ...options, body: JSON.stringify(body) }).catch((error) => {
    throw signal?.aborted ? error : new Refusal({ message: UNREACHABLE });
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export const get = async (path, options) => (await send("GET", path, options)).json();

/** The gateway's server-sent events. EventSource can neither post nor add a header. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done;) {
    const messages = (rest + read.value).split("\n\n");
    rest = messages.pop();
    for (const message of messages) {
      const data = message.match(/(?:^|\n)data: ?([^\n]*)/)?.[1];
      if (data) yield { name: message.match(/(?:^|\n)event: ?(\w*)/)?.[1], data: JSON.parse(data) };
    }
  }
}

export const follow = async (space, signal) =>
  events(await send("GET", `v1/spaces/${space}/events`, { headers: STREAM, signal }));

/** `hear`, if given, gets each event that the operation streams before its reply. */
export async function operate(space, operation, body = {}, { signal, hear } = {}) {
  const path = `v1/spaces/${space}/${operation}`;
  const response = await send("POST", path, { body, signal, headers: hear && STREAM });
  if (!hear) return response.json();
  for await (const { name, data } of events(response)) {
    if (name === "reply") return data;
    if (name === "error") throw new Refusal(data.error);
    hear(name, data);
  }
  throw new Refusal({ message: "The answer broke off." });
}

/** By XMLHttpRequest, since fetch does not tell how much of a body has been sent. */
export function upload(space, file, sent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `v1/spaces/${space}/import?${new URLSearchParams({ name: file.name })}`);
    const headers = { ...FROM_THE_PAGE, "Content-Type": "application/octet-stream" };
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => sent(loaded / total);
    request.onerror = () =>
      reject(new Refusal({ message: "It could not be sent. A folder has to be zipped first." }));
    request.onload = () =>
      request.status === 200
        ? resolve(JSON.parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.send(file);
  });
}
