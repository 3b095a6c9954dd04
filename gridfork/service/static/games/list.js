// The recorded games, and starting a new one.

import { FIRST_TIMESLOT, api, follow } from "../api.js";
import { button, card, el, field, fill, hint, problem, remover, select, table, when } from "../dom.js";

export async function showList(root, signal) {
  const [{ games }, names] = await Promise.all([api("games", { signal }), api("registry", { signal })]);
  const rows = games
    .reverse()
    .map((game) => [
      [
        el("a", { href: `#/games/${game.game}`, className: "id" }, game.game),
        game.origin && hint(`from ${game.origin.game} at ${game.origin.timeslot}`),
      ],
      game.brokers.slice(1).join(", "),
      `${game.timeslot - FIRST_TIMESLOT + 1} of ${game.last_timeslot - FIRST_TIMESLOT + 1}`,
      when(game.created),
    ]);
  const none = hint(
    "There are none yet. Start one here, or bring your own with ",
    el("code", {}, "gridfork import"),
    ".",
  );
  fill(
    root,
    el(
      "div",
      {},
      el("h1", {}, "What would have happened if…?"),
      hint(
        "Pick a Power TAC game and a moment in it. Gridfork tries your actions in copies of the game, and says what each is worth.",
      ),
    ),
    el(
      "div",
      { className: "columns wide-first" },
      card("Games", rows.length ? table(["Game", "Brokers", "Hours played", "Created"], rows, ["Hours played"]) : none),
      card("New game", starter(names, signal)),
    ),
  );
}

function starter(names, signal) {
  const kinds = [
    ["builtin:reference", "reference broker"],
    ...names.policies.map((name) => [`policy:${name}`, name === "manual" ? "only my moves" : `policy ${name}`]),
    ...names.brokers.filter((name) => !names.policies.includes(name)).map((name) => [`registered:${name}`, name]),
  ];
  const number = (value, min) => el("input", { type: "number", value, min, required: true });
  const [seed, days, played] = [number(1, 0), number(60, 1), number(3, 0)];
  const [brokers, status] = [el("div", { className: "stack" }), el("div")];
  const add = (name, kind) => {
    const input = el("input", { value: name, required: true, maxLength: 64 });
    const row = el("div", { className: "fields" }, field("Broker", input), field("Played by", select(kinds, kind)));
    row.append(remover("Remove this broker", () => row.remove()));
    brokers.append(row);
  };
  add("me", "policy:simple");
  add("rival", "builtin:reference");
  const more = button("+ Broker", () => add(`rival ${brokers.children.length}`, "builtin:reference"), "link");
  const own = el("fieldset", { className: "stack" }, brokers, el("div", {}, more));
  const scenario = select([["", "my own"], ...names.scenarios], "", () => {
    for (const part of [own, days]) part.disabled = Boolean(scenario.value);
    own.hidden = days.parentNode.hidden = own.disabled;
  });

  function request() {
    const body = { seed: Number(seed.value), to: FIRST_TIMESLOT + 24 * played.value };
    if (scenario.value) return { ...body, scenario: scenario.value };
    const entries = [...brokers.children].map((row) => [
      row.querySelector("input").value,
      Object.fromEntries([row.querySelector("select").value.split(":")]),
    ]);
    if (new Map(entries).size < entries.length) throw new Error("Two brokers have the same name.");
    const timeslots = 24 * days.value;
    return {
      ...body,
      timeslots,
      to: Math.min(body.to, FIRST_TIMESLOT + timeslots - 1),
      brokers: Object.fromEntries(entries),
    };
  }

  const submit = el("button", { className: "primary" }, "Start the game");
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      const job = await follow(await api("games", { body: request(), job: true }), status, signal);
      location.hash = `#/games/${job.game}`;
    } catch (error) {
      fill(status, problem(error));
      submit.disabled = false;
    }
  }

  return el(
    "form",
    { className: "stack", onsubmit },
    names.scenarios.length > 0 && field("Scenario", scenario),
    own,
    el(
      "div",
      { className: "fields" },
      field("Seed", seed),
      field("Days in all", days),
      field("Days to play now", played),
    ),
    submit,
    status,
  );
}
