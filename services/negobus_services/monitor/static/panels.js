// What a negotiation's page tells in words: the score, the offers, the questions and a fault.
import { breakable, card, h, icon, meter, pill, refill, scrolling, seatTag, table, tagged } from "./dom.js";
import { SEATS, opponent, placeOf } from "./trace.js";
import { ENDINGS, VERBS, counted, decimalsFor, feeText, limitText, outcomeText, score, valueText, whole } from "./words.js";

const MOST_LISTED = 8;
const MOST_RECENT = 16;

/** One issue, with each seat's mark on the value that it last offered. */
function issueRow(issue, held) {
  const shared = held[0] !== undefined && held[0] === held[1];
  const value = (candidate) => {
    const seats = SEATS.filter((seat) => held[seat] === candidate);
    const look = seats.length ? `.held.${shared ? "good" : `seat${seats[0]}`}` : "";
    return h(`.value${look}`, { title: candidate }, seats.map((seat) => icon(`seat${seat}`)), h("span.clip", valueText(candidate)));
  };
  const title = h("h3", h("span.clip", issue.name), shared && tagged("agreement", "agreed"));
  if (issue.values?.length <= MOST_LISTED) return h(".issue", title, h(".values", issue.values.map(value)));
  const share = (at) => placeOf(issue, at);
  const offered = [...new Set(held)].filter((at) => at !== undefined).sort((a, b) => share(a) - share(b));
  const pins = SEATS.filter((seat) => held[seat] !== undefined).map((seat) => {
    const pin = icon(`seat${seat}`);
    pin.style.setProperty("--at", `${100 * share(held[seat])}%`);
    return pin;
  });
  return h(".issue", title, h(".values", offered.length ? offered.map(value) : h(".value", "no offer yet")), h(".track", pins));
}

const moveRow = ({ step, seat, kind, outcome }) =>
  h("li", h("span.muted", whole(step)), tagged(`seat${seat}`, VERBS[kind]), h("span.clip", outcome ? outcomeText(outcome) : ""));

export function offers(trace) {
  const [issues, recent, aside] = [scrolling(".issues", "Issues"), h("ul"), h("span.note")];
  const update = () => {
    const latest = SEATS.map((seat) => (trace.deal ?? trace.latestOffer(seat))?.outcome);
    aside.textContent = trace.deal ? "the agreement" : "each side's latest offer";
    refill(issues, latest, () => trace.issues.map((issue, i) => issueRow(issue, latest.map((outcome) => outcome?.[i]))));
    refill(recent, trace.shown, () => trace.moves.slice(Math.max(0, trace.shown - MOST_RECENT), trace.shown).reverse().map(moveRow));
  };
  return { element: card("On the table", aside, issues, h(".recent", recent)), update };
}

const feesOf = (answers) => answers.reduce((sum, line) => sum + line.body.fee, 0);

export function questions(trace) {
  const [list, aside] = [scrolling(".capped", "Questions"), h("span.legend")];
  const element = card("Questions and fees", aside, list);
  element.id = "questions";
  const update = () => {
    element.hidden = !trace.questions.length;
    // A question comes before its turn's move, so it is on show together with that move.
    const asked = trace.questions.filter((line) => line.position < trace.shown || trace.shown === trace.moves.length);
    refill(aside, asked.length, () =>
      SEATS.map((seat) => {
        const own = asked.filter((line) => line.seat === seat);
        return tagged(`seat${seat}`, `${whole(own.length)} asked, ${feeText(feesOf(own))} paid`);
      }),
    );
    refill(list, asked.length, () => {
      const row = ({ step, seat, body, worth }) => [whole(step), seatTag(seat, trace.agents[seat]), outcomeText(body.outcome), whole(body.rank), score(worth[seat]), feeText(body.fee)];
      return asked.length ? table(["Step", "Agent.brief", "Outcome.wrap.reason", "Rank.number", "True utility.number.wide", "Fee.number"], asked.map(row).reverse()) : h("p.empty", "None yet.");
    });
  };
  return { element, update };
}

/** How a pay-off comes from a utility, where a discount or fees make the two differ. */
function payoffSum(trace, seat) {
  const [payoff, advantage] = [trace.ending.payoffs[seat], trace.ending.scores.advantages[seat]];
  const utility = trace.deal ? trace.deal.worth[seat] : trace.reservation[seat];
  const fees = feesOf(trace.questions.filter((line) => line.seat === seat));
  const discount = utility - fees - payoff;
  const discounted = Math.abs(discount) > 1e-9;
  if (!fees && !discounted) return null;
  const text = (amount) => Math.abs(amount).toFixed(decimalsFor(fees)).replace(/^/, amount < 0 ? "−" : "");
  const terms = [`${text(utility)} ${trace.deal ? "for the deal" : "for no deal"}`, discounted && `${text(discount)} of discount`, fees && `${text(fees)} in fees`];
  const why = !trace.deal && advantage < 0 ? ". Advantage counts from the full reservation value, so it is below zero" : "";
  return h("p.note.sum", `${terms.filter(Boolean).join(" − ")} = ${text(payoff)}${why}`);
}

/** One seat's name and, for the organiser, how it stands on a scale of its own utility. */
function side(trace, seat) {
  const { shownEnding: ending, space } = trace;
  const name = h(".who", h("h2.tagged", icon(`seat${seat}`), breakable(trace.agents[seat])), h("p.note.clip", `as ${trace.profiles[seat]}`));
  if (!space) {
    const move = trace.deal?.seat === seat ? trace.deal : trace.latestOffer(seat);
    return [name, move && h("p.said", h("span.note", `${VERBS[move.kind]} `), outcomeText(move.outcome))];
  }
  const [reservation, scores] = [trace.reservation[seat], ending?.scores];
  const [demand, offered] = [seat, opponent(seat)].map((from) => trace.latestOffer(from)?.worth[seat]);
  const value = scores ? ending.payoffs[seat] : demand;
  const [least, most] = [Math.min(space.ranges[seat][0], reservation), Math.max(space.ranges[seat][1], reservation)];
  const at = (worth) => `${Math.max(0, (100 * (worth - least)) / (most - least || 1))}%`;
  const offer = !scores && offered != null && icon("ring", "ink");
  return [
    name,
    h("p.figure", h("small", scores ? "gets " : "demands "), score(value)),
    h(".gauge", { "--value": at(value ?? least), "--reservation": at(reservation), "--offered": at(offered ?? least) }, h("i"), offer),
    h(".legend", tagged("tick", `reservation ${score(reservation)}`, "ink"), scores ? h("span", `advantage ${score(scores.advantages[seat])}`) : tagged("ring", `is offered ${score(offered)}`, "ink")),
    scores && payoffSum(trace, seat),
  ];
}

function status({ shownEnding: ending, move, terms }) {
  if (ending) return pill(ending.kind, `${ENDINGS[ending.kind]} after ${counted(ending.steps, "step")}`);
  const gone = move ? Math.max(terms.steps ? (move.step + 1) / terms.steps : 0, terms.seconds ? move.at / terms.seconds : 0) : 0;
  return [meter([gone, "muted"]), h("p.note", `${Math.floor(100 * gone)}% of the way to the deadline`)];
}

export function scoreboard(trace) {
  const sides = SEATS.map((seat) => h(`section.card.side.seat${seat}`));
  const [state, alert] = [h("", { id: "status" }), h("section.card.alert.fault")];
  const middle = h(".middle", h("h1.clip", trace.scenario), h("p.note", `${trace.terms.rules} rules · ${limitText(trace.terms)}`), state);
  const update = () => {
    const [moment, fault] = [[trace.shown, trace.shownEnding], trace.ending?.fault];
    sides.forEach((element, seat) => refill(element, moment, () => side(trace, seat)));
    refill(state, moment, () => status(trace));
    alert.hidden = !fault;
    if (fault) refill(alert, fault, () => [h("h2.tagged", icon("fault"), breakable(`${trace.agents[fault.seat]} faulted`)), fault.reason && h("p.wrap", fault.reason)]);
  };
  return { element: h(".scoreboard", sides[0], middle, sides[1], alert), update };
}
