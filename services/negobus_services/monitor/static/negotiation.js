// The page of one negotiation, live or stored.
import { fill, h } from "./dom.js";
import { listen, mount, perFrame, setPlace, setState } from "./frame.js";
import { messages } from "./messages.js";
import { offers, questions, scoreboard } from "./panels.js";
import { concession, lanes, prediction, utilitySpace } from "./plots.js";
import { Trace } from "./trace.js";
import { Playback } from "./playback.js";

const reference = decodeURIComponent(location.pathname.split("/").pop());
const body = h(".stack");
const redraw = perFrame(draw);
const playback = new Playback(redraw);
let [trace, parts] = [null, []];

function draw() {
  if (!trace) return;
  playback.update(trace);
  for (const part of parts) part.update();
}

function begin(header) {
  [trace, parts] = [new Trace(header), []];
  const pick = (line) => line.position != null && playback.seek(line.position);
  const add = (part) => (parts.push(part), part.element);
  const charts = trace.space
    ? h(".charts", add(utilitySpace(trace, pick)), h(".stack", add(concession(trace, pick)), add(prediction(trace, 0, pick)), add(prediction(trace, 1, pick))))
    : h(".charts.public", add(lanes(trace, pick)));
  charts.append(add(offers(trace)));
  fill(body, h(".screen", add(scoreboard(trace)), charts), playback.element, add(questions(trace)), add(messages(trace, pick)));
  setPlace([trace.run, "/"], [`Negotiation ${reference}`]);
  setState(trace.live ? "live" : "stored", trace.audience);
  draw();
}

function notice(text) {
  fill(body, h("section.card", h("h1", `Negotiation ${reference}`), h("p.muted", { id: "notice" }, text), h("a", { href: "/" }, "Back to the overview")));
  setState("waiting");
}

mount(body);
setPlace([`Negotiation ${reference}`]);
const stop = listen(`/api/negotiations/${encodeURIComponent(reference)}`, {
  begin,
  waiting: notice,
  missing: (text) => (notice(text), stop(), setState("closed")),
  lines: (lines) => (trace.add(lines), redraw()),
  ending: (ending) => {
    trace.ending = ending;
    redraw();
    if (ending.kind === "aborted") return; // it will be played again
    stop();
    setState("stored");
  },
});
