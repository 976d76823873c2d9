// The charts of one negotiation.
import { Chart, extent } from "./chart.js";
import { card, h, tagged } from "./dom.js";
import { VERBS, outcomeText, score, whole } from "./words.js";

const SEATS = [0, 1];
const DASHED = { width: 1.3, dash: [5, 5] };
const TRAIL = 8;
const itself = (point) => point;
const legend = (...entries) => h(".legend", entries.filter(Boolean).map((entry) => tagged(...entry)));
const seatEntries = (story) => SEATS.map((seat) => [`seat${seat}`, story.agents[seat]]);

function describer(story) {
  return (move) => [
    `Step ${whole(move.step)}: ${story.agents[move.seat]} ${VERBS[move.kind]}`,
    outcomeText(move.outcome),
    ...(move.worth ?? []).map((worth, seat) => `${score(worth)} to ${story.agents[seat]}`),
  ];
}

/** The steps that an axis shows: all that were played or, while play goes on, room for some more. */
function stepRange(story) {
  const last = story.moves.at(-1)?.step ?? 0;
  const room = Math.min((story.terms.steps ?? Infinity) - 1, Math.max(30, 2 ** Math.ceil(Math.log2(last + 2))));
  return extent([0, Math.max(1, story.ending ? last : room)], 0.045);
}

function markDeal(chart, point) {
  chart.marks([point], itself, "seat0", { tone: "good", size: 14, alpha: 0.16 });
  chart.marks([point], itself, "seat0", { tone: "good", size: 14, hollow: true });
}

/** Each seat's offers as a line over the steps, pale beyond the move on show. */
function offersOverTime(chart, story, at, wanted = (offers) => offers) {
  if (story.move) chart.rule([story.move.step, chart.ys[0]], [story.move.step, chart.ys[1]], "faint", { width: 1 });
  for (const seat of SEATS) {
    const [tone, all] = [`seat${seat}`, wanted(story.offers[seat])];
    const past = story.past(all);
    chart.line(all.slice(Math.max(0, past.length - 1)), at, tone, { alpha: 0.2 });
    chart.line(past, at, tone);
    chart.marks(all, at, tone, { alpha: 0, describe: describer(story) });
    if (all.length <= 40) chart.marks(past, at, tone, { size: 3.6, edge: true });
    if (story.deal?.seat !== seat) chart.marks(past.slice(-1), at, tone, { size: 6, edge: true });
  }
}

export function utilitySpace(story, onPick) {
  const { cloud, front, nash, exact, outcomes, ranges } = story.space;
  const [xs, ys] = SEATS.map((seat) => extent([...ranges[seat], story.reservation[seat]], 0.055));
  const [r0, r1] = story.reservation;
  const at = (move) => move.worth;
  const paint = (chart) => {
    chart.cached(() => {
      chart.axes(xs, ys, `Utility to ${story.agents[0]}`, `Utility to ${story.agents[1]}`);
      const rational = front.filter(([x, y]) => x >= r0 && y >= r1);
      const beyond = [front.findLast(([x]) => x < r0), front.find(([, y]) => y < r1)].filter(Boolean);
      if (rational.length) {
        chart.pen.save();
        chart.pen.beginPath();
        chart.pen.rect(chart.x(r0), 0, chart.width, chart.y(r1));
        chart.pen.clip();
        const edge = [...rational, ...beyond].sort((a, b) => a[0] - b[0]);
        chart.area([[r0, r1], [r0, edge[0][1]], ...edge, [edge.at(-1)[0], r1]], "good", 0.08);
        chart.pen.restore();
      }
      chart.marks(cloud, itself, "seat0", { tone: "faint", size: cloud.length > 600 ? 1.3 : 1.9, alpha: 0.65 });
      chart.rule([r0, ys[0]], [r0, ys[1]], "seat0", DASHED);
      chart.rule([xs[0], r1], [xs[1], r1], "seat1", DASHED);
      chart.line(front, itself, "ink", { width: 1.4, alpha: 0.75 });
      if (front.length < 60) chart.marks(front, itself, "seat0", { tone: "ink", size: 2.2, alpha: 0.75 });
    });
    for (const seat of SEATS) {
      const [tone, past] = [`seat${seat}`, story.past(story.offers[seat])];
      chart.line(past.slice(-TRAIL), at, tone, { width: 1.4, alpha: 0.4 });
      chart.marks(past, at, tone, { alpha: 0.7, size: past.length > 200 ? 2.8 : 4.2, describe: describer(story) });
    }
    if (story.deal) markDeal(chart, story.deal.worth);
    if (nash) {
      const describe = () => ["Nash point", outcomeText(nash.outcome), ...nash.worth.map((worth, seat) => `${score(worth)} to ${story.agents[seat]}`)];
      chart.marks([nash], at, "nash", { size: 7.5, edge: true, describe });
    }
    for (const seat of SEATS) chart.marks(story.past(story.offers[seat]).slice(-1), at, `seat${seat}`, { size: 7, edge: true });
  };
  const chart = new Chart("Both sides' offers in utility space", paint, { onPick });
  const sampled = cloud.length < outcomes ? `${whole(cloud.length)} of ` : "";
  const total = outcomes < 1e12 ? whole(outcomes) : outcomes.toExponential(1);
  const key = legend(
    ...seatEntries(story),
    ["ring", "Deal", "good"],
    nash && ["nash", "Nash point"],
    ["solid", exact ? "Pareto front" : "Pareto front (searched)", "ink"],
    ["dashed", "Reservation values"],
    ["square", "Better than no deal for both", "zone"],
  );
  return { element: card("Utility space", h("span.note", `${sampled}${total} outcomes`), chart.element, key), update: () => chart.draw() };
}

export function concession(story, onPick) {
  const ys = extent([...story.space.ranges.flat(), ...story.reservation], 0.055);
  const paint = (chart) => {
    const xs = stepRange(story);
    chart.axes(xs, ys, "Step", "Utility", { xGap: 1 });
    for (const seat of SEATS) {
      const [tone, value] = [`seat${seat}`, story.reservation[seat]];
      chart.rule([xs[0], value], [xs[1], value], tone, DASHED);
      chart.marks([[xs[0], value]], itself, tone, { size: 4, edge: true });
      const [received, worth] = [story.past(story.offers[1 - seat]), (move) => [move.step, move.worth[seat]]];
      chart.line(received, worth, tone, received.length > 300 ? { width: 1, alpha: 0.3 } : { width: 1.8, dash: [0.1, 4.5], alpha: 0.8 });
      chart.marks(received.slice(-1), worth, tone, { size: 4, hollow: true });
    }
    const demand = (move) => [move.step, move.worth[move.seat]];
    const { deal } = story;
    if (deal) {
      chart.line([story.latestOffer(deal.seat) ?? deal, deal], demand, `seat${deal.seat}`);
      markDeal(chart, demand(deal));
      chart.marks([deal], demand, `seat${deal.seat}`, { size: 6, edge: true });
    }
    offersOverTime(chart, story, demand);
  };
  const chart = new Chart("What each side demands and is offered, step by step", paint, { onPick });
  const key = legend(...seatEntries(story), ["solid", "Demands"], ["dotted", "Is offered"], ["dashed", "Reservation value"], ["ring", "Deal", "good"]);
  return { element: card("Concession", h("span.note", "each in its own utility"), chart.element, key), update: () => chart.draw() };
}

/** What a spectator can see of concession, with no utility. */
export function dispute(story, onPick) {
  const paint = (chart) => {
    chart.axes(stepRange(story), extent([0, story.issues.length], 0.06), "Step", "Issues in dispute", { xGap: 1, yGap: 1 });
    offersOverTime(chart, story, (move) => [move.step, move.gap], (offers) => offers.filter((move) => move.gap != null));
    if (story.deal) markDeal(chart, [story.deal.step, 0]);
  };
  const chart = new Chart("Issues in dispute, step by step", paint, { onPick });
  const aside = h("span.note", "where each offer differs from the one before");
  return { element: card("Distance to a deal", aside, chart.element, legend(...seatEntries(story), ["ring", "Deal", "good"])), update: () => chart.draw() };
}

/** What the predictor told `seat` of its opponent's reservation value. */
export function prediction(story, seat, onPick) {
  const [tone, truth, all] = [`seat${seat}`, story.reservation[1 - seat], story.estimates[seat]];
  const at = (part) => (move) => [move.step, move.body.estimate[part]];
  const told = ({ body: { estimate } }) => `${score(estimate[1])} (${score(estimate[0])} to ${score(estimate[2])})`;
  const paint = (chart) => {
    const past = story.past(all);
    const thinned = past.filter((_, i) => i % Math.ceil(past.length / 600) === 0 || i === past.length - 1);
    const xs = extent([all[0]?.step ?? 0, all.at(-1)?.step ?? 1], 0.035);
    chart.axes(xs, extent([truth, ...all.flatMap((move) => move.body.estimate)], 0.12), "Step", "Reservation value", { xGap: 1 });
    chart.area([...thinned.map(at(0)), ...thinned.map(at(2)).reverse()], tone, 0.16);
    chart.rule([xs[0], truth], [xs[1], truth], `seat${1 - seat}`, { ...DASHED, width: 1.8 });
    chart.line(past, at(1), tone);
    for (const move of past.slice(-1)) chart.rule(at(0)(move), at(2)(move), tone, { width: 3, alpha: 0.5 });
    chart.marks(past, at(1), tone, { alpha: 0, describe: (move) => [`Step ${whole(move.step)}`, told(move)] });
    chart.marks(past.slice(-1), at(1), tone, { size: 6, edge: true });
  };
  const chart = new Chart("The predictor's range beside the true reservation value", paint, { size: "low", onPick });
  const aside = h("span.note");
  const key = legend([tone, "Estimate"], ["square", "Range", "faint"], ["dashed", `True value ${score(truth)}`, `seat${1 - seat}`]);
  const element = card(`${story.agents[seat]} predicts ${story.agents[1 - seat]}'s reservation value`, aside, chart.element, key);
  const update = () => {
    const latest = story.past(all).at(-1);
    element.hidden = !all.length;
    aside.textContent = latest ? told(latest) : "no estimate yet";
    chart.draw();
  };
  return { element, update };
}
