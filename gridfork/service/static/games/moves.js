// The editor of one move. A move that has no fields here is edited as JSON.

import { el, field, fill, remover, select } from "../dom.js";

const MESSAGES = [
  ["order", "orders"],
  ["tariff_spec", "tariffs"],
  ["all", "all"],
];

/** By type: its title, and its fields. A field's `value` is a new move's, and `absent` is what leaving it out means. */
function kinds(game, names) {
  const brokers = game.brokers.map((name) => [name, name]);
  const powers = names.powers.map((each) => [each, each.replaceAll("_", " ")]);
  const order = (limit) => [
    { key: "mwh", label: "MWh", value: 20, min: 0 },
    { key: "ahead", label: "Hours ahead", value: 12, min: 1, max: 24, step: 1 },
    { key: "limit", label: limit, placeholder: "any", absent: "", min: 0 },
  ];
  const rule = [
    { key: "broker", label: "From", choices: brokers, value: game.brokers.at(-1) },
    { key: "messages", label: "Messages", choices: MESSAGES, value: "order", absent: "all" },
    { key: "timeslots", label: "For hours", value: 24, absent: 1, min: 1, step: 1 },
  ];
  return {
    buy: ["Buy power", order("Pay at most")],
    sell: ["Sell power", order("Get at least")],
    tariff: [
      "Offer a tariff",
      [
        { key: "power", label: "For", choices: powers, value: "consumption", absent: "consumption" },
        { key: "price", label: "Per kWh", value: 0.09 },
        { key: "daily_fee", label: "Daily fee", placeholder: "0", absent: "" },
      ],
    ],
    revoke: [
      "Revoke a tariff",
      [{ key: "tariff", label: "The newest one for", choices: powers, value: "consumption" }],
    ],
    drop: ["Drop a broker's messages", rule],
    delay: [
      "Delay a broker's messages",
      [...rule, { key: "by", label: "By hours", value: 1, absent: 1, min: 1, step: 1 }],
    ],
    handover: [
      "Hand over to a policy",
      [
        {
          key: "policy",
          label: "Policy",
          choices: names.policies.map((name) => [name, name]),
          value: names.policies[0],
        },
      ],
    ],
    json: ["Any move, as JSON", []],
  };
}

/** `move` has a type alone, or was made at timeslot `then`. The node's `read(now)` gives the move at another. */
export function moveEditor(game, names, move, then) {
  const known = kinds(game, names);
  const fields = el("div", { className: "fields" });
  let controls;

  function lay(type, values) {
    controls = known[type][1].map((each) => [
      each,
      control(each, values ? (values[each.key] ?? each.absent) : each.value),
    ]);
    fill(
      fields,
      controls.map(([each, input]) => field(each.label, input)),
    );
    if (type !== "json") return;
    const value = JSON.stringify(values ? move : { type: "expire", tariff: "consumption" });
    fields.append(el("textarea", { value, rows: 3, spellcheck: false, ariaLabel: "The move's JSON" }));
  }

  function read(now) {
    if (type.value === "json") {
      try {
        return JSON.parse(fields.firstChild.value);
      } catch (error) {
        throw new Error(`A move's JSON cannot be read: ${error.message}`);
      }
    }
    const given = controls.filter(([, input]) => input.value !== "");
    const { ahead, ...values } = Object.fromEntries(
      given.map(([each, input]) => [each.key, each.choices ? input.value : input.valueAsNumber]),
    );
    return { type: type.value, ...values, ...(ahead && { delivery: now + ahead }) };
  }

  const { type: wanted, delivery, ...rest } = move;
  const values = then === undefined ? null : { ...rest, ...(delivery && { ahead: delivery - then }) };
  const first = !values || fits(known[wanted]?.[1], values) ? wanted : "json";
  const type = select(
    Object.entries(known).map(([key, [title]]) => [key, title]),
    first,
    () => lay(type.value, null),
  );
  type.ariaLabel = "Move";
  lay(first, values);
  const node = el(
    "div",
    { className: "move", read },
    el(
      "div",
      { className: "line" },
      type,
      remover("Remove this move", () => node.remove()),
    ),
    fields,
  );
  return node;
}

function fits(fields, values) {
  const holds = (each, value = each.absent) =>
    value !== undefined && (!each.choices || each.choices.some(([choice]) => choice === value));
  return (
    fields?.every((each) => holds(each, values[each.key])) &&
    Object.keys(values).every((key) => fields.some((each) => each.key === key))
  );
}

function control({ choices, placeholder = "", min = "", max = "", step = "any" }, value = "") {
  return choices
    ? select(choices, value)
    : el("input", { type: "number", value, placeholder, min, max, step, required: !placeholder });
}
