// A user's program. It is compiled against the packed client, and runs in Node and in a browser.

import { type Hit, Memlane, MemlaneError } from "memlane-client";

async function failure(work: Promise<unknown>) {
  return work.then(
    () => "no failure",
    (error) => error instanceof MemlaneError && error.status,
  );
}

export async function run(url: string, key: string, user: string) {
  const memlane = new Memlane({ url, key });
  const zoe = memlane.forUser(user);
  const history = [{ role: "user" as const, content: "My router is an Orbi. 😀".slice(0, -1) }];
  await zoe.add(history, { thread: "t", metadata: { ticket: 7 } });
  await zoe.add([...history, { role: "assistant", content: "A fine router." }], { thread: "t" });
  await zoe.remember("Prefers e-mail.", { kind: "preference" });

  const hits: Hit[] = (await zoe.recall("router", { filter: { metadata: { ticket: 7 } } })).hits;
  const { spaces } = await memlane.listUsers({ limit: 1000 });
  return {
    tickets: hits.map((hit) => hit.metadata.ticket),
    recalled: (await zoe.context("Which router do I have?")).text.includes("Orbi"),
    turns: spaces.find((each) => each.user === user)?.turns,
    // @ts-expect-error A misspelt field does not compile, and the server refuses it too.
    misspelt: await failure(zoe.recall("router", { limt: 1 })),
    stranger: await failure(new Memlane({ url, key: "wrong" }).recall("router")),
    erased: [(await memlane.eraseUser(user))?.turns, await memlane.eraseUser(`not ${user}`)],
  };
}
