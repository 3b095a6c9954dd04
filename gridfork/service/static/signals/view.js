// #/signals shows what `gridfork signals` has said, and how the paper accounts have fared.

import { api } from "../api.js";
import { card, el, fill, hint, table } from "../dom.js";
import { draw } from "../plot.js";

const money = (amount) => amount.toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const lines = (stocks, text) => stocks.map((each) => el("div", {}, text(each)));

function action({ action, shares, stock }) {
  return action === "hold" ? `hold ${stock}` : el("b", {}, `${action} ${shares.toLocaleString()} ${stock}`);
}

const HEADERS = ["After the close of", "At the next open", "Close", "Shares held", "Paper account"];
const NUMBERS = HEADERS.slice(2);

const cells = ({ date, stocks, worth }) => [
  date,
  lines(stocks, action),
  lines(stocks, (each) => money(each.close)),
  lines(stocks, (each) => each.held.toLocaleString()),
  money(worth),
];

export async function show(root, parts, signal) {
  const { tracks, figure } = await api("signals", { signal });
  const heading = el(
    "div",
    {},
    el("h1", {}, "Stock signals"),
    hint("Each model's action for the next trading day. Nothing is traded: a paper account follows the signals."),
  );
  if (!tracks.length) {
    const command = el("code", {}, "gridfork signals MODEL --prices FILE");
    return fill(root, heading, card("No signals yet", hint("Each run of ", command, " adds a day.")));
  }
  const latest = tracks.map(({ name, signals }) => [name, ...cells(signals[0])]);
  const chart = el("div", { className: "chart", role: "img", ariaLabel: "Each paper account's worth by date" });
  chart.style.height = `${figure.layout.height}px`;
  fill(
    root,
    heading,
    card("Latest", table(["Model", ...HEADERS], latest, NUMBERS)),
    card("Paper accounts", chart),
    tracks.map(({ name, signals }) => card(name, table(HEADERS, signals.map(cells), NUMBERS))),
  );
  await draw(chart, figure, signal);
}
