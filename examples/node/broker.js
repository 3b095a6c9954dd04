// A whole broker: it offers one tariff, and buys for tomorrow what its customers used in this hour today.
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");
const { promisify } = require("node:util");

const options = { includeDirs: [process.env.GRIDFORK_PROTO], keepCase: true, longs: String, enums: String };
const { Seat } = grpc.loadPackageDefinition(loader.loadSync("seat.proto", options)).gridfork;
const seat = new Seat(`unix:${process.env.GRIDFORK_SOCKET}`, grpc.credentials.createInsecure());
const play = promisify(seat.Play).bind(seat);

// Tariff terms take the customer's view, so a price is negative. -1 stands for every day and hour.
const rate = { fixed: true, min_value: -0.11, weekly_begin: -1, weekly_end: -1, daily_begin: -1, daily_end: -1 };
let offered = false;

function answer({ timeslot, messages }) {
  const sent = offered ? [] : [{ tariff_spec: { power_type: "CONSUMPTION", rates: [{ rate }] } }];
  offered = true;
  const usedKwh = messages.reduce((sum, each) => sum - (each.tariff_tx?.kwh ?? 0), 0);
  // A purchase has positive MWh and a negative price.
  if (usedKwh > 10) sent.push({ order: { timeslot: timeslot + 24, mwh: usedKwh / 1000, limit_price: -70 } });
  return sent;
}

async function main() {
  let prompt = await play({});
  while (!prompt.messages.some((each) => each.sim_end)) prompt = await play({ messages: answer(prompt) });
  seat.close();
}

main();
