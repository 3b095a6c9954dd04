// Building elements. Strings become text nodes, and nothing on the page parses HTML, so users' words stay text.

export function el(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const hint = (...children) => el("p", { className: "hint" }, children);

export const card = (title, ...children) => el("section", { className: "card" }, el("h2", {}, title), children);

export const problem = (error) => el("p", { className: "problem", role: "alert" }, error.message);

export const field = (label, control) => el("label", { className: "field" }, el("span", {}, label), control);

export const button = (text, onclick, className = "") => el("button", { type: "button", className, onclick }, text);

export const remover = (ariaLabel, onclick) =>
  Object.assign(button("×", onclick, "remove"), { ariaLabel, title: ariaLabel });

/** Each choice is a value, or a value and its text. */
export function select(choices, chosen, onchange = null) {
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const options = pairs.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("select", { onchange }, options);
}

export function swatch(colour) {
  const node = el("span", { className: "swatch" });
  node.style.background = colour ?? "transparent";
  return node;
}

/** `numbers` holds the headers of the columns that are set flush right. */
export function table(headers, rows, numbers = []) {
  const cell = (tag) => (content, place) =>
    el(tag, { className: numbers.includes(headers[place]) ? "number" : "" }, content);
  const head = el("thead", {}, el("tr", {}, headers.map(cell("th"))));
  const body = el(
    "tbody",
    {},
    rows.map((row) => el("tr", {}, row.map(cell("td")))),
  );
  return el("div", { className: "scroll" }, el("table", {}, head, body));
}

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
