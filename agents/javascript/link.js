// The connection to the broker, set up from the NEGOBUS_* variables.

import { readFileSync } from "node:fs";

import mqtt from "mqtt";

import { Predictor } from "./predictor.js";
import { Seats } from "./seats.js";

const setting = (key) => process.env[`NEGOBUS_${key}`] || undefined;

/** Plays with a new `Strategy` for each negotiation, until the process is stopped. */
export function serve(Strategy, abilities) {
  const broker = setting("BROKER") ?? "mqtt://127.0.0.1:1883";
  const root = setting("TOPIC_ROOT") ?? "negobus";
  const name = setting("NAME") ?? setting("USERNAME") ?? "javascript";
  const mine = `${root}/v1/agent/${name}`;
  const client = mqtt.connect(broker, {
    clientId: `${root}:v1:agent:${name}`,
    username: setting("USERNAME"),
    password: setting("PASSWORD"),
    ca: setting("CA_FILE") && readFileSync(setting("CA_FILE")),
    will: { topic: `${mine}/hello`, payload: "", qos: 1, retain: true },
    reconnectPeriod: 250,
    resubscribe: false,
  });
  const send = batched(client, mine);
  const predictor = new Predictor((to, request) => send(`predictor/${to}`, request));
  const seats = new Seats(Strategy, predictor);

  client.on("connect", () => {
    client.stream.setNoDelay(true); // without it, each move waits 40 ms
    predictor.present.clear();
    const filters = [`referee/+/agent/${name}`, `predictor/+/agent/${name}`, "predictor/+/hello"];
    client.subscribe(filters.map((filter) => `${root}/v1/${filter}`), { qos: 1 }, (error) => {
      const hello = JSON.stringify([{ type: "hello", protocol: 1, ...abilities }]);
      if (!error) client.publish(`${mine}/hello`, hello, { qos: 1, retain: true });
    });
  });

  client.on("message", (topic, payload) => {
    const [, , role, sender, last] = topic.split("/");
    if (last === "hello") {
      if (payload.length) predictor.arrived(sender);
      else predictor.present.delete(sender);
      return;
    }
    for (const message of JSON.parse(payload)) {
      if (role === "predictor") predictor.hear(message);
      else seats.answer(message).then((answer) => answer && send(`referee/${sender}`, answer));
    }
  });

  let reported;
  client.on("error", (error) => {
    // The network may mend itself. A refused login or a wrong certificate will not.
    if (error instanceof mqtt.ErrorWithReasonCode && [4, 5].includes(error.code)) {
      stop(`the broker at ${broker} refused the login of ${name}: it is missing, wrong, or has been revoked`);
    }
    if (/CERT|VERIFY/.test(error.code)) stop(`cannot trust the certificate of the broker at ${broker}: ${error.message}`);
    const problem = error.message || error.code;
    if (problem !== reported) console.error(`no connection to ${broker}: ${(reported = problem)}`);
  });
}

function stop(reason) {
  console.error(`error: ${reason}`);
  process.exit(2);
}

/** Messages that are ready together share one payload for each peer. */
function batched(client, mine) {
  const outbox = new Map();
  const flush = () => {
    for (const [peer, messages] of outbox) {
      while (client.connected && messages.length) {
        client.publish(`${mine}/${peer}`, JSON.stringify(messages.splice(0, 32)), { qos: 1 });
      }
    }
    outbox.clear();
  };
  return (peer, message) => {
    if (!outbox.size) setImmediate(flush);
    if (!outbox.has(peer)) outbox.set(peer, []);
    outbox.get(peer).push(message);
  };
}
