// What a negotiation's page tells in words: the offers, the questions and the result.
import { card, h, icon, refill, table, tagged, tile } from "./dom.js";
import { VERBS, duration, outcomeText, score, valueText, whole } from "./words.js";

const SEATS = [0, 1];
const MOST_LISTED = 8;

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
  const share = (at) => (issue.values ? issue.values.indexOf(at) / (issue.values.length - 1) : (at - issue.low) / (issue.high - issue.low || 1));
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

export function offers(story) {
  const [issues, recent, worths, aside] = [h(".issues"), h("ul.recent"), h(".worths"), h("span.note")];
  const update = () => {
    const latest = SEATS.map((seat) => story.deal ?? story.latestOffer(seat));
    aside.textContent = story.deal ? "the agreement" : "each side's latest offer";
    refill(issues, latest.map((move) => move?.outcome), (outcomes) => story.issues.map((issue, i) => issueRow(issue, outcomes.map((outcome) => outcome?.[i]))));
    // A scenario with few issues leaves room for the latest moves.
    const room = Math.max(0, 9 - 3 * story.issues.length);
    recent.hidden = !room;
    refill(recent, story.shown, () => story.moves.slice(Math.max(0, story.shown - room), story.shown).reverse().map(moveRow));
    if (!story.space) return;
    refill(worths, [latest.map((move) => move?.worth), !story.deal], ([pairs]) => {
      const rows = story.deal
        ? [[tagged("agreement", "The deal"), ...pairs[0].map(score)]]
        : SEATS.map((seat) => [tagged(`seat${seat}`, "Offer"), ...SEATS.map((to) => score(pairs[seat]?.[to]))]);
      const grid = table(["Worth to", ".number", ".number"], rows);
      for (const seat of SEATS) grid.tHead.rows[0].cells[seat + 1].append(story.agents[seat]);
      return grid;
    });
  };
  return { element: card("On the table", aside, issues, recent, worths), update };
}

export function questions(story) {
  const [list, aside] = [h(".capped"), h("span.legend")];
  const element = card("Questions and fees", aside, list);
  const update = () => {
    element.hidden = !story.questions.length;
    // A question comes before its turn's move, so it is on show together with that move.
    const asked = story.questions.filter((line) => line.position < story.shown || story.shown === story.moves.length);
    refill(aside, asked.length, () =>
      SEATS.map((seat) => {
        const own = asked.filter((line) => line.seat === seat);
        return tagged(`seat${seat}`, `${whole(own.length)} asked, ${score(own.reduce((sum, line) => sum + line.body.fee, 0))} paid`);
      }),
    );
    refill(list, asked.length, () => {
      const row = ({ step, seat, body, worth }) => [whole(step), tagged(`seat${seat}`, story.agents[seat]), outcomeText(body.outcome), whole(body.rank), score(worth[seat]), score(body.fee)];
      return asked.length ? table(["Step", "Agent", "Outcome.wrap", "Rank.number", "True utility.number.wide", "Fee.number"], asked.map(row).reverse()) : h("p.empty", "None yet.");
    });
  };
  return { element, update };
}

export function result(story) {
  const element = h(".stack");
  const build = (ending) => {
    const { scores, fault } = ending;
    const figure = (title, value, note) => tile(title, h("p.figure", value), h("p.note", note));
    const gain = (seat) => figure(tagged(`seat${seat}`, `${story.agents[seat]} gets`), score(ending.payoffs[seat]), `advantage ${score(scores.advantages[seat])}, reservation ${score(story.reservation[seat])}`);
    return [
      fault && h("section.card.alert.fault", h("h2", tagged("fault", `${story.agents[fault.seat]} faulted`)), fault.reason && h("p.wrap", fault.reason)),
      scores &&
        h(".tiles", SEATS.map(gain),
          figure("To the Pareto front", score(scores.distance_to_pareto), "distance in utility space"),
          figure("To the Nash point", score(scores.distance_to_nash), "distance in utility space"),
          figure("Played in", duration(ending.at), `${whole(story.moves.length)} moves`)),
    ];
  };
  const update = () => {
    element.hidden = !story.ending?.scores && !story.ending?.fault;
    if (story.ending) refill(element, story.ending, build);
  };
  return { element, update };
}
