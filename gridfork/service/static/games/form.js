// The form that builds an evaluation's request.

import { button, el, field, fill, hint, problem, remover, select } from "../dom.js";
import { moveEditor } from "./moves.js";

const FUTURES = [
  ["fresh", "possible futures"],
  ["actual", "the actual one (hindsight)"],
];
const REWARDS = [
  ["worth", "net worth"],
  ["cash", "cash"],
  ["margin", "lead over the best rival"],
];
const EXAMPLE = { "buy early": [{ type: "buy" }], "cheap tariff": [{ type: "tariff" }] };

/** Starts from an `earlier` request, or from an example. `send` takes the new request, and may throw. */
export function whatIf(game, names, earlier, course, send) {
  const start = earlier ?? { broker: game.brokers[1], horizon: 24, trials: 4, actions: EXAMPLE };
  const number = (value, more) => el("input", { type: "number", value: value ?? "", min: 1, ...more });
  const broker = select(game.brokers, start.broker);
  const horizon = number(start.horizon === "end" ? game.last_timeslot - start.timeslot : (start.horizon ?? 48), {
    required: true,
  });
  const trials = number(start.trials, { placeholder: "auto" });
  const budget = number(start.budget, { placeholder: "no limit" });
  const discount = number(start.discount, { placeholder: "1", min: 0, max: 1, step: "any" });
  const reward = select(REWARDS, start.reward);
  const futures = select(
    FUTURES,
    start.futures,
    () => (trials.disabled = budget.disabled = futures.value === "actual"),
  );
  futures.onchange();

  const actions = el("div", { className: "stack" });
  function addAction(title, moves, then) {
    const name = el("input", {
      value: title,
      required: true,
      maxLength: 200,
      className: "name",
      ariaLabel: "Action's name",
    });
    const list = el(
      "div",
      { className: "moves" },
      moves.map((move) => moveEditor(game, names, move, then)),
    );
    const more = button("+ Move", () => list.append(moveEditor(game, names, { type: "buy" })), "link");
    const read = (now) => [name.value, [...list.children].map((each) => each.read(now))];
    const top = el(
      "div",
      { className: "line" },
      name,
      more,
      remover("Remove this action", () => node.remove()),
    );
    const node = el("div", { className: "action", read }, top, list);
    actions.append(node);
    return name;
  }
  for (const [title, moves] of Object.entries(start.actions)) addAction(title, moves, earlier?.timeslot);
  const another = button(
    "+ Action",
    () => addAction(`action ${actions.children.length + 1}`, [{ type: "sell" }]).select(),
    "link",
  );

  const baseline =
    start.baseline?.length &&
    el(
      "div",
      { className: "moves" },
      start.baseline.map((move) => moveEditor(game, names, move, start.timeslot)),
    );

  function request() {
    const entries = [...actions.children].map((each) => each.read(course.timeslot));
    if (!entries.length) throw new Error("Add an action to try.");
    if (new Map(entries).size < entries.length) throw new Error("Two actions have the same name.");
    const numbers = Object.entries({ horizon, trials, budget, discount }).filter(
      ([, each]) => each.value && !each.disabled,
    );
    return {
      timeslot: course.timeslot,
      broker: broker.value,
      ...Object.fromEntries(numbers.map(([key, each]) => [key, each.valueAsNumber])),
      futures: futures.value,
      reward: reward.value,
      actions: Object.fromEntries(entries),
      ...(baseline && { baseline: [...baseline.children].map((each) => each.read(course.timeslot)) }),
    };
  }

  const [submit, status] = [el("button", { className: "primary" }), el("div")];
  (course.onpick = () => fill(submit, `Branch at timeslot ${course.timeslot}`))();
  async function onsubmit(event) {
    event.preventDefault();
    fill(status);
    submit.disabled = true;
    try {
      await send(request());
    } catch (error) {
      fill(status, problem(error));
    }
    submit.disabled = false;
  }

  const options = el(
    "details",
    {},
    el("summary", {}, "More options"),
    el("div", { className: "fields" }, field("Measure", reward), field("Play on", futures)),
    el("div", { className: "fields" }, field("Most branches", budget), field("Hourly discount", discount)),
  );
  return el(
    "form",
    { className: "stack", onsubmit },
    el(
      "div",
      { className: "fields" },
      field("As broker", broker),
      field("Hours to play", horizon),
      field("Trials", trials),
    ),
    baseline && el("div", { className: "action" }, hint("The baseline"), baseline),
    actions,
    el("div", {}, another),
    options,
    submit,
    status,
  );
}
