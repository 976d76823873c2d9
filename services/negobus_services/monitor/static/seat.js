// A person's seat. The server sends the whole of the seat's view whenever it changes.
import { Chart, extent } from "./chart.js";
import { card, fill, h, icon, meter, pill, refill, table, tagged } from "./dom.js";
import { listen, mount, setPlace, setState } from "./frame.js";
import { ENDINGS, counted, limitText, outcomeText, score, valueText, whole } from "./words.js";

const MOST_BUTTONS = 12;
const [heading, standing, choices, history, worth] = [h(".heading"), h(".stack"), h(".choices"), h(".capped"), h("", { id: "worth" })];
const [clock, errorBox] = [h("span.note"), h("section.card.alert.bad", { role: "alert", hidden: true })];
const offerButton = h("button.primary", { id: "offer", onclick: () => move("offer", draft) }, "Send this offer");
const walkButton = h("button", { id: "walk", onclick: walkAway });
const targetSlider = h("input", { type: "range", min: 0, max: 1, step: 0.005, "aria-label": "Find an offer worth this much", oninput: () => appraise({ target: view.range[0] + targetSlider.value * (view.range[1] - view.range[0]) }) });
const chart = new Chart("What each offer is worth to you", paint, { size: "low" });
const key = h(".legend");
const body = h(".stack", h("section.card", h("h1", "Your seat"), h("p.muted", "Waiting for a negotiation to begin.")));
let [view, draft, draftWorth, due, appraisals, setters] = [null, null, null, null, 0, []];

const mine = () => `seat${view.seat}`;
const theirs = () => `seat${1 - view.seat}`;
const theirOffer = () => view.offers.findLast((offer) => offer.seat !== view.seat);
const termsOf = (outcome) => h("dl.terms", view.issues.map((issue, i) => [h("dt", issue.name), h("dd", valueText(outcome[i]))]));

async function post(path, message) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ id: view.id, ...message }) };
  const reply = await fetch(path, request).then((response) => response.json(), () => ({ error: "The seat's server does not answer." }));
  errorBox.hidden = !reply.error;
  errorBox.textContent = reply.error ?? "";
  return reply.error ? null : reply;
}

function move(action, outcome) {
  const { turn } = view;
  if (!turn) return;
  show({ ...view, turn: null }); // so that a double click sends one move
  post("/api/move", { turn: turn.turn, action, outcome }).then((reply) => reply || view.turn || show({ ...view, turn }));
}

function walkAway() {
  if (walkButton.dataset.armed) return move("walk_away");
  walkButton.dataset.armed = "yes";
  walkButton.textContent = "Really walk away?";
}

async function appraise(question) {
  const asked = ++appraisals;
  if (question.outcome) draft = question.outcome;
  const reply = await post("/api/appraise", question);
  if (reply && asked === appraisals) setDraft(reply, "outcome" in question);
}

function setDraft(appraisal, moveSlider) {
  [draft, draftWorth] = [appraisal.outcome, appraisal.worth];
  setters.forEach((set, i) => set(draft[i]));
  if (moveSlider) targetSlider.value = (draftWorth - view.range[0]) / (view.range[1] - view.range[0] || 1);
  fill(worth, appraised(appraisal));
  chart.draw();
}

function appraised({ worth: own, opponent_worth: other }) {
  const margin = own - view.reservation;
  const verdict = `${score(Math.abs(margin))} ${margin < 0 ? "less" : "more"} than no deal${other == null ? "" : `, and ${score(other)} to your opponent`}`;
  return [h("p.figure", score(own), h("small", " to you")), h("p.note.wrap", icon(margin < 0 ? "fault" : "agreement"), ` ${verdict}`)];
}

/** The control for one issue, and a function that sets it. */
function chooser(issue, index) {
  const choose = (value) => appraise({ outcome: draft.with(index, value) });
  const worths = view.worths?.[index];
  const titled = (control) => h(".issue", h("h3", h("span.clip", issue.name), view.stakes && h("span", `up to ${score(view.stakes[index])}`)), control);
  if (issue.values?.length <= MOST_BUTTONS) {
    const share = (i) => (worths[i] - Math.min(...worths)) / (Math.max(...view.stakes) || 1);
    const buttons = issue.values.map((value, i) => h("button.choice", { onclick: () => choose(value) }, icon(theirs()), valueText(value), meter([worths ? share(i) : 0, ""])));
    const mark = (value) =>
      buttons.forEach((button, i) => {
        button.setAttribute("aria-pressed", issue.values[i] === value);
        button.classList.toggle("theirs", issue.values[i] === theirOffer()?.outcome[index]);
      });
    return [titled(h(`.values.${mine()}`, buttons)), mark];
  }
  if (issue.values) {
    const select = h("select", { "aria-label": issue.name, onchange: () => choose(issue.values[select.selectedIndex]) });
    for (const value of issue.values) select.append(h("option", valueText(value)));
    return [titled(select), (value) => (select.selectedIndex = issue.values.indexOf(value))];
  }
  const bounds = { min: issue.low, max: issue.high, step: issue.type === "integer" ? 1 : "any", "aria-label": issue.name };
  const read = ({ target }) => target.value !== "" && target.reportValidity() && choose(target.valueAsNumber);
  const inputs = [h("input", { type: "range", ...bounds, oninput: read }), h("input", { type: "number", ...bounds, onchange: read })];
  return [titled(h(".controls", inputs)), (value) => inputs.forEach((input) => (input.value = value))];
}

function paint() {
  if (!view) return;
  const last = Math.min((view.terms.steps ?? Infinity) - 1, Math.max(9, (view.offers.at(-1)?.step ?? 0) + 3));
  const xs = extent([0, Math.max(1, last)]);
  chart.axes(xs, extent([...view.range, view.reservation], 0.07), "Step", "Worth to you", { xGap: 1 });
  chart.rule([xs[0], view.reservation], [xs[1], view.reservation], "muted", { width: 1.3, dash: [5, 5] });
  const at = (offer) => [offer.step, offer.worth];
  for (const seat of [0, 1]) {
    const offers = view.offers.filter((offer) => offer.seat === seat);
    chart.line(offers, at, `seat${seat}`);
    chart.marks(offers, at, `seat${seat}`, { edge: true, size: 4.5 });
    chart.pickable(offers, at, (offer) => [`${score(offer.worth)} to you`, outcomeText(offer.outcome)]);
  }
  if (view.turn) chart.marks([{ step: view.turn.step, worth: draftWorth }], at, mine(), { hollow: true, size: 5.5 });
}

function layOut() {
  const parts = view.issues.map(chooser);
  setters = parts.map(([, set]) => set);
  fill(choices, parts.map(([element]) => element));
  offerButton.className = `primary ${mine()}`;
  targetSlider.style.accentColor = `var(--${mine()})`;
  const finder = h("label.controls", h("span.note", "Or find an offer: generous"), targetSlider, h("span.note", "greedy"));
  const composer = card(tagged(mine(), "Your offer"), h(".legend", tagged(theirs(), "in their offer"), view.worths && tagged("solid", "a longer bar is worth more to you")), choices, finder, h(".controls.actions", worth, h(".controls", walkButton, offerButton)));
  composer.id = "composer";
  fill(key, tagged(mine(), "You"), tagged(theirs(), view.opponent ?? "Your opponent"), tagged("dashed", `No deal is worth ${score(view.reservation)}`));
  fill(body, heading, errorBox, h(".desk", standing, composer, card("How it is going", null, chart.element, key)), card("Offers so far", null, history));
  setDraft(view.best, true);
}

function standingCard({ end, turn }) {
  if (end) {
    const title = end.ending === "agreement" ? "The deal" : "No deal";
    const why = end.fault ? h("p.wrap", end.fault.reason) : null;
    return card(title, null, end.agreement && termsOf(end.agreement), why, end.payoff != null && h(".controls.actions", h("p.figure", { id: "payoff" }, score(end.payoff), h("small", " is your pay-off"))));
  }
  const offer = theirOffer();
  const title = tagged(theirs(), view.opponent ? `${view.opponent}'s offer` : "Their offer");
  if (!offer) return card(title, clock, h("p.empty", view.seat === 0 ? "You open: send the first offer." : "Waiting for the first offer."));
  const accept = h("button.primary.good", { id: "accept", disabled: !turn, onclick: () => move("accept") }, icon("agreement"), "Accept");
  const copy = h("button", { onclick: () => appraise({ outcome: offer.outcome }) }, "Start from this");
  return card(title, clock, termsOf(offer.outcome), h(".controls.actions", h("", appraised(offer)), h(".controls", copy, accept)));
}

function show(next) {
  const fresh = next.id !== view?.id;
  view = next;
  if (fresh) layOut();
  const { turn, end, terms } = view;
  const mustAnswer = turn && view.seat === 1 && turn.step + 1 === terms.steps;
  const status = end
    ? pill(end.ending, `${ENDINGS[end.ending]} after ${counted(end.steps, "step")}`)
    : turn
      ? pill(mine(), mustAnswer ? "Last turn: accept, or there is no deal" : turn.step + 1 === terms.steps ? "Your last offer" : "Your turn")
      : pill("ring", "Waiting for your opponent", "muted");
  status.id = "status";
  const left = turn && terms.steps ? `${counted(terms.steps - turn.step, "turn")} left of ${whole(terms.steps)}` : limitText(terms);
  const discount = view.discount < 1 && `pay-offs shrink to ${score(view.discount)} of their worth by the deadline`;
  fill(heading, h("", h("h1", tagged(mine(), "You"), h("small", "against"), tagged(theirs(), view.opponent ?? "an unnamed opponent")), h("p.muted", [`${terms.rules} rules`, left, discount].filter(Boolean).join(" · "))), status);
  fill(standing, standingCard(view));
  setters.forEach((set, i) => view.issues[i].values && set(draft[i])); // a number may be half typed
  document.getElementById("composer").hidden = Boolean(end);
  [offerButton.disabled, walkButton.disabled] = [!turn || mustAnswer, !turn];
  delete walkButton.dataset.armed;
  walkButton.textContent = "Walk away";
  refill(history, [view.id, view.offers.length], () => {
    const row = (offer) => [whole(offer.step), tagged(`seat${offer.seat}`, offer.seat === view.seat ? "You" : "They"), outcomeText(offer.outcome), score(offer.worth)];
    return view.offers.length ? table(["Step", "From", "Offer.wrap.stretch", "To you.number"], view.offers.map(row).reverse()) : h("p.empty", "None yet.");
  });
  due = turn ? performance.now() + 1000 * view.seconds_left : null;
  tick();
  chart.draw();
  setPlace([turn ? "Your turn" : "Your seat"]);
  setState("live");
}

function tick() {
  const seconds = Math.max(0, Math.floor((due - performance.now()) / 1000));
  clock.textContent = due == null ? "" : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} to answer`;
}

mount(body);
setPlace(["Your seat"]);
setState("waiting");
setInterval(tick, 1000);
const stop = listen("/api/seat", {
  seat: (next) => {
    show(next);
    if (next.end && next.end.ending !== "aborted" && next.last) stop(), setState("closed");
  },
});
