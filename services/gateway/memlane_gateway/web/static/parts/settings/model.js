// Choosing the language model, which serves every space.

import { EVERY_SPACE, operate } from "../../lib/api.js";
import { dialog } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { slot } from "../../lib/slots.js";
import { button, field, toast } from "../../lib/widgets.js";
import { setting } from "./space.js";

const call = (operation, body) => operate(EVERY_SPACE, operation, body);

function trialResult({ model, problem, seconds, follows_schema }) {
  if (problem)
    return h("p.notice.bad.text", { role: "alert" }, `${model} did not answer. ${problem}`);
  const json = follows_schema
    ? ""
    : " It did not give the JSON that was asked for, so sleep may fail with it.";
  return h(
    `p.notice.${follows_schema ? "good" : "plain"}`,
    `${model} answered in ${seconds.toFixed(1)} s.${json}`,
  );
}

async function trial(place, fields) {
  fill(place, h("p.muted", "Calling the model…"));
  const failed = (error) => h("p.notice.bad.text", { role: "alert" }, error.message);
  fill(place, await call("try_model", fields).then(trialResult, failed));
}

async function save(fields) {
  const saved = await call("set_model", fields);
  if (saved.trial?.problem) throw new Error(`Nothing was saved. ${saved.trial.problem}`);
  toast(
    saved.applied
      ? "Saved. Memlane is applying it."
      : "Saved. It applies from the next start of Memlane.",
  );
}

function chooser(current) {
  const model = h("input", {
    name: "model",
    value: current,
    required: true,
    placeholder: "provider/model",
  });
  const address = h("input", { name: "api_base", type: "url" });
  const key = h("input", { name: "api_key", type: "password", autocomplete: "off" });
  const result = h("div", { role: "status" });
  const offer = (each) =>
    button(
      each.model,
      () => {
        [model.value, address.value] = [each.model, each.api_base ?? ""];
        (each.needs_key ? key : model).focus();
      },
      "chip",
      { title: each.source },
    );
  const offers = slot(async () => {
    const found = await call("list_models");
    if (found.fixed)
      return h(
        "p.notice",
        "MEMLANE_MODEL is set in the environment, so the model cannot be changed here.",
      );
    if (model.value === found.model) address.value ||= found.api_base ?? "";
    const group = (title, models) => [h("small.muted", title), h(".controls", models.map(offer))];
    return [
      found.local.length
        ? group("On this machine", found.local)
        : h("small.muted", "Neither Ollama nor LM Studio offers a model on this machine."),
      group("Hosted. Your conversations are sent to the provider.", found.hosted),
    ];
  }, ".stack");
  const typed = () =>
    Object.fromEntries(
      [model, address, key].map(({ name, value }) => [name, value.trim() || undefined]),
    );
  return dialog({
    title: "Choose a model",
    body: [
      field("Model", model),
      offers,
      field("API key", key, "Leave it empty for a local model, or to keep the saved key."),
      field("Address", address, "Only for a server of your own."),
      h(
        ".controls",
        button("Make a trial call", () => model.reportValidity() && trial(result, typed())),
      ),
      result,
    ],
    confirm: "Try and save",
    submit: () => save(typed()),
  });
}

export function modelSettings(view) {
  const result = h("div", { role: "status" });
  const turnOff = () =>
    dialog({
      title: "Stop using a model?",
      body: h("p", "Chat stops, and the saved key is forgotten. Recall goes on working."),
      confirm: "Use no model",
      submit: () => save({ off: true }),
    });
  const inUse = slot(async () => {
    const { model } = await view.ask("sleep_status");
    return setting(
      "Model",
      model ?? "None. Memory works without one. Chat needs one, and sleep learns more with one.",
      model && [button("Try it", () => trial(result, {})), button("Turn off", turnOff)],
      button("Choose a model", () => chooser(model), model ? "plain" : "primary", {
        "data-key": "model",
      }),
    );
  });
  return [inUse, result];
}
