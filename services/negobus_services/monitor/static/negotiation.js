// The page of one negotiation, live or stored.
import { fill, h } from "./dom.js";
import { listen, mount, perFrame, setPlace, setState } from "./frame.js";
import { messages } from "./messages.js";
import { offers, questions, scoreboard } from "./panels.js";
import { concession, lanes, prediction, utilitySpace } from "./plots.js";
import { Story } from "./story.js";
import { Transport } from "./transport.js";

const reference = decodeURIComponent(location.pathname.split("/").pop());
const body = h(".stack");
const redraw = perFrame(draw);
const transport = new Transport(redraw);
let [story, parts] = [null, []];

function draw() {
  if (!story) return;
  transport.update(story);
  for (const part of parts) part.update();
}

function begin(header) {
  [story, parts] = [new Story(header), []];
  const pick = (line) => line.position != null && transport.seek(line.position);
  const add = (part) => (parts.push(part), part.element);
  const stage = story.space
    ? h(".stage", add(utilitySpace(story, pick)), h(".stack", add(concession(story, pick)), add(prediction(story, 0, pick)), add(prediction(story, 1, pick))))
    : h(".stage.public", add(lanes(story, pick)));
  stage.append(add(offers(story)));
  fill(body, h(".screen", add(scoreboard(story)), stage), transport.element, add(questions(story)), add(messages(story, pick)));
  setPlace([story.run, "/"], [`Negotiation ${reference}`]);
  setState(story.live ? "live" : "stored", story.audience);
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
  lines: (lines) => (story.add(lines), redraw()),
  ending: (ending) => {
    story.ending = ending;
    redraw();
    if (ending.kind === "aborted") return; // it will be played again
    stop();
    setState("stored");
  },
});
