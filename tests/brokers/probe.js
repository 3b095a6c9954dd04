// A broker whose orders depend on its memory, on its file and on its seed, and that misbehaves when told to.
// A move gives the word: a tariff sent in its name, whose signup bonus is a fault's place in FAULTS.
const fs = require("node:fs");
const net = require("node:net");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const options = { includeDirs: [process.env.GRIDFORK_PROTO], keepCase: true, longs: String, enums: String };
const api = grpc.loadPackageDefinition(loader.loadSync("seat.proto", options)).gridfork;
const address = [`unix:${process.env.GRIDFORK_SOCKET}`, grpc.credentials.createInsecure()];
const seat = new api.Seat(...address);
const play = promisify(seat.Play).bind(seat);

const readers = new Set();
let boughtMwh = 0;

const FAULTS = {
  crash() {
    throw new Error("out of ideas");
  },
  hang() {
    console.log("thinking hard");
    return new Promise(() => {});
  },
  impersonate: (order) => [{ order: { ...order, broker: "example" } }],
  revoke: () => [{ tariff_rev: { tariff_id: "100000001" } }],
  pay: () => [{ cash: { balance: 1e9 } }],
  nan: (order) => [{ order }, { order: { ...order, mwh: NaN } }],
  misspell: (order) => [{ Order: order }],
  id: (order) => [{ order: { ...order, id: "7" } }],
  async twice(order) {
    await Promise.all([play({}), play({})]);
  },
  // Says what it can reach, and ends, so that the error quotes it.
  async pry() {
    const group = process.env.GROUP_DIR;
    const tried = (work) => {
      try {
        work();
        return "open";
      } catch (error) {
        return error.code;
      }
    };
    const spy = new api.Spy(...address);
    const report = {
      readers: [...readers].sort(),
      advance: await new Promise((done) => spy.Advance({}, (error) => done(grpc.status[error?.code]))),
      socket: await new Promise((done) =>
        net.connect(`${group}/server/spy.sock`, () => done("open")).on("error", (error) => done(error.code)),
      ),
      mail: tried(() => fs.openSync(`${group}/pipes/broker1.mail`, "r+")),
      folder: tried(() => fs.readdirSync(`${group}/broker1`)),
      source: tried(() => fs.appendFileSync(__filename, "")),
      home: tried(() => fs.readFileSync(process.argv[3].replace("secret=", ""))),
    };
    console.log(JSON.stringify(report));
    process.exit(3);
  },
};

async function answer({ timeslot, seed, adopted, messages }) {
  for (const each of messages) {
    readers.add(each.broker ?? "");
    boughtMwh += each.market_tx?.mwh ?? 0;
  }
  fs.appendFileSync("tally", "x");
  const step = Number(fs.readFileSync(process.argv[2], "utf8"));
  // One figure each: whole MWh from the file, tenths from memory, and hundredths from the seed.
  const mwh = fs.statSync("tally").size * step + (Math.floor(boughtMwh) % 10) / 10 + Number(BigInt(seed) % 97n) / 1e3;
  const order = { timeslot: timeslot + 2, mwh };
  const fault = Object.values(FAULTS)[adopted?.[0].tariff_spec.signup_payment - 1];
  return fault ? fault(order) : [{ order }];
}

async function main() {
  setInterval(() => {}, 1000); // a hang must not end the program
  let prompt = await play({});
  while (true) prompt = await play({ messages: await answer(prompt) });
}

main();
