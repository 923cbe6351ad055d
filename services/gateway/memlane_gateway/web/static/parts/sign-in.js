import { get, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field } from "../lib/widgets.js";

const start = async (body) => (await send("POST", "v1/session", { body })).json();

function form(problem, signedIn) {
  const notice = h("p.notice.bad", { role: "alert", hidden: !problem }, problem);
  const key = h("input", { type: "password", autocomplete: "current-password", required: true });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      signedIn(await start({ key: key.value }));
    } catch (error) {
      fill(notice, error.message).hidden = false;
    }
  }
  return h(
    "main.sign-in",
    h(
      "form.card",
      { onsubmit },
      h("img", { src: "static/icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", "Sign in to Memlane"),
      h("p", "On the machine where it runs, type ", h("code", "memlane open"), "."),
      field("Or paste an owner's key", key, [
        "Make one with ",
        h("code", "memlane key create --role owner"),
      ]),
      notice,
      h("button.primary", "Sign in"),
    ),
  );
}

/** The owner's session: from the link's token, from the cookie, or after asking for a key. */
export async function session(token) {
  let problem;
  if (token) await start({ token }).catch((error) => (problem = error.message));
  try {
    return await get("v1/session");
  } catch (error) {
    if (error.code !== 401) problem = error.message;
    return new Promise((signedIn) => fill(document.body, form(problem, signedIn)));
  }
}

export async function signOut() {
  await send("DELETE", "v1/session");
  sessionStorage.clear();
  location.replace(location.pathname);
}
