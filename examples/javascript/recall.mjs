// Stores a memory and recalls it, with the official NATS client.
//
//   npm ci && NATS_URL=$(memlane url --role agent) node recall.mjs

import { connect } from "@nats-io/transport-node";

const url = new URL(process.env.NATS_URL);
const space = url.username.replace(/^agent-/, "");
const connection = await connect({
  servers: url.host,
  user: url.username,
  pass: url.password,
  inboxPrefix: `_INBOX.${url.username}`,
});

async function call(operation, fields) {
  const subject = `memlane.api.${space}.${operation}`;
  const reply = await connection.request(subject, JSON.stringify(fields), { timeout: 30_000 });
  const problem = reply.headers?.get("Nats-Service-Error");
  if (problem) throw new Error(decodeURIComponent(problem));
  return reply.json();
}

await call("remember", { text: "Ada takes her coffee black.", kind: "preference" });
const { hits } = await call("recall", { query: "How does Ada like coffee?" });
for (const hit of hits) console.log(hit.text);
await connection.close();
