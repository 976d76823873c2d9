// The page of one negotiation, live or stored.
import { fill, h, pill, refill, tagged } from "./dom.js";
import { listen, mount, perFrame, setPlace, setState } from "./frame.js";
import { messages } from "./messages.js";
import { offers, questions, result } from "./panels.js";
import { concession, dispute, prediction, utilitySpace } from "./plots.js";
import { Story } from "./story.js";
import { Transport } from "./transport.js";
import { ENDINGS, counted, limitText } from "./words.js";

const reference = decodeURIComponent(location.pathname.split("/").pop());
const [body, verdict] = [h(".stack"), h("", { id: "verdict" })];
const redraw = perFrame(draw);
const transport = new Transport(redraw);
let [story, parts, extras] = [null, [], null];

function draw() {
  if (!story) return;
  transport.update(story);
  for (const part of parts) part.update();
  extras.hidden = [...extras.children].every((child) => child.hidden);
  refill(verdict, story.ending, (ending) => ending && pill(ending.kind, `${ENDINGS[ending.kind]} after ${counted(ending.steps, "step")}`));
}

function begin(header) {
  story = new Story(header);
  const pick = (line) => line.position != null && transport.seek(line.position);
  const top = [...(story.space ? [utilitySpace(story, pick), concession(story, pick)] : [dispute(story, pick)]), offers(story)];
  const more = story.space ? [prediction(story, 0, pick), prediction(story, 1, pick), questions(story)] : [];
  const [outcome, trace] = [result(story), messages(story, pick)];
  parts = [...top, outcome, ...more, trace];
  const side = (seat) => [tagged(`seat${seat}`, story.agents[seat]), h("small", `as ${story.profiles[seat]}`)];
  const facts = [story.scenario, `${story.terms.rules} rules`, limitText(story.terms), !story.space && "utilities are hidden from spectators"];
  const heading = h(".heading", h("", h("h1", side(0), h("small", "against"), side(1)), h("p.muted", facts.filter(Boolean).join(" · "))), verdict);
  extras = h(".row", more.map((part) => part.element));
  fill(body, heading, h(".row", top.map((part) => part.element)), outcome.element, extras, trace.element);
  transport.element.hidden = false;
  setPlace([story.run, "/"], [`Negotiation ${reference}`]);
  setState(story.live ? "live" : "stored", story.audience);
  redraw();
}

function notice(text) {
  fill(body, h("section.card", h("h1", `Negotiation ${reference}`), h("p.muted", { id: "notice" }, text), h("a", { href: "/" }, "Back to the overview")));
  setState("waiting");
}

transport.element.hidden = true;
mount(body, transport.element);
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
