// The public HTTP API.

import { TIME_ZONE } from "./format.js";

// Another site cannot add a header of its own without the gateway's leave, so this one shows
// that a request with the cookie comes from the page.
const FROM_THE_PAGE = { "X-Memlane-Page": "1" };
const STREAM = { Accept: "text/event-stream" };
const UNREACHABLE = "Memlane does not answer. Start it with `memlane up --detach`.";

export const EVERY_SPACE = "ALL";

/** An error of the API. Its message is the sentence for people, and `field` is the one at fault. */
export class Refusal extends Error {
  constructor({ message, sentence, code = 503, param }) {
    super(sentence ?? message);
    Object.assign(this, { code, field: param });
  }
}

function refusal(status, text) {
  if (status === 401) dispatchEvent(new Event("unauthorised"));
  try {
    return new Refusal({ ...JSON.parse(text).error, code: status });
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
async function* events(response) {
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
  events(await send("GET", `v1/spaces/${space}/events?tasks=true`, { headers: STREAM, signal }));

export async function operate(space, operation, body = {}, { signal } = {}) {
  return (await send("POST", `v1/spaces/${space}/${operation}`, { body, signal })).json();
}

/**
 * Sends a file to be imported, and gives the task that imports it. It uses XMLHttpRequest, since
 * fetch does not tell how much of a body has been sent.
 */
export async function upload(space, file, answers, sent) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal({
        message: "It cannot be read. A folder has to be zipped first.",
        code: 400,
      });
    });
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const modified = Math.max(file.lastModified / 1000, 0);
    const about = { name: file.name, modified, timezone: TIME_ZONE };
    const query = new URLSearchParams({ ...about, ...answers });
    request.open("POST", `v1/spaces/${space}/import?${query}`);
    const headers = {
      ...FROM_THE_PAGE,
      "Content-Type": "application/octet-stream",
      Prefer: "respond-async",
    };
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => sent(loaded, total);
    request.onerror = () => reject(new Refusal({ message: UNREACHABLE }));
    request.onload = () =>
      request.status === 202
        ? resolve(JSON.parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.send(file);
  });
}
