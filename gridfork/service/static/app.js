// Shows the view that the address names: #/VIEW/PART/PART.

import { el, problem } from "./dom.js";

// A view's module exports `show(root, parts, signal)`. The signal is aborted when the user leaves it.
const VIEWS = [
  { path: "games", title: "Games", load: () => import("./games/view.js") },
  { path: "signals", title: "Signals", load: () => import("./signals/view.js") },
];

let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, ...parts] = location.hash.split("/").slice(1).filter(Boolean);
  const view = VIEWS.find((each) => each.path === path) ?? VIEWS[0];
  const links = VIEWS.map((each) =>
    el("a", { href: `#/${each.path}`, ariaCurrent: String(each === view) }, each.title),
  );
  const root = el("div", { className: "view" });
  document.title = `${view.title} · Gridfork`;
  document.querySelector("nav").replaceChildren(...links);
  document.querySelector("main").replaceChildren(root);
  try {
    await (await view.load()).show(root, parts, signal);
  } catch (error) {
    root.replaceChildren(problem(error));
  }
}

addEventListener("hashchange", route);
route();
