// Drawing the figures that the service builds.

import { el } from "./dom.js";

const loaded = new Promise((onload, reject) => {
  const onerror = () => reject(new Error("The charts' script could not be loaded."));
  document.head.append(el("script", { src: "static/plotly.min.js", onload, onerror }));
});

/** The node must be on the page. Its chart is freed when the signal is aborted. */
export async function draw(node, { data, layout }, signal) {
  await loaded;
  signal.throwIfAborted();
  signal.addEventListener("abort", () => Plotly.purge(node));
  return Plotly.newPlot(node, data, layout, { responsive: true, displayModeBar: false, showTips: false });
}
