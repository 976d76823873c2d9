// The twin of the built-in agent `asker`: it holds firm, and then makes the offers with the most expected gain, by
// the predictor's chances. Play it as "exec:node asker.js", under anl2024 rules.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

import { serve } from "./link.js";
import { Strategy } from "./strategy.js";

const CLOSING_OFFERS = 4;
const MOST_OFFERS = 200;
const MOST_TRACED = 32;

/** `Strategy` lists the outcomes, remembers the offers and builds the request. */
class Asker extends Strategy {
  async respond(turn) {
    const { seat, view, terms } = this.start;
    const best = this.ranked[0];
    if (best.own < view.reservation) return { action: "walk_away" };
    if (turn.offer) this.remember(this.received, seat === 0 ? turn.step - 1 : turn.step, turn.offer);
    const offered = turn.offer ? this.own(turn.offer) - view.reservation : -Infinity;
    const offersLeft = turnsLeft(turn, terms) - seat;
    if (offered >= (offersLeft < 0 ? 0 : best.own - view.reservation)) return { action: "accept" };
    const points = this.front().filter(({ own }) => own >= view.reservation);
    const move =
      offersLeft >= CLOSING_OFFERS || offersLeft < 0 || !turn.offer
        ? { action: "offer", outcome: points[0].outcome }
        : await this.close(spread(points, MOST_OFFERS), turn.progress, offered, offersLeft);
    if (move.outcome) this.remember(this.sent, turn.step, move.outcome);
    return move;
  }

  async close(points, progress, offered, offersLeft) {
    const { seat, view } = this.start;
    const offers = points.map(({ opponent }) => opponent);
    const reply = await this.predict({ ...this.request(progress), offers });
    const { accept_now: now, accept_last: last } = reply;
    const expected = (chances, otherwise) =>
      points.map(({ own }, at) => otherwise + chances[at] * (own - view.reservation - otherwise));

    // If this offer is refused, it can still make its last offer or, in seat 1, accept the opponent's.
    const fallback = seat * Math.max(0, offered);
    const worth = offersLeft ? expected(now, Math.max(offered, ...expected(last, fallback))) : expected(last, fallback);
    const most = Math.max(...worth);
    const chances = spread(offers.map((offer, at) => [offer, now[at], last[at]]), MOST_TRACED);
    const move = offered > most ? { action: "accept" } : { action: "offer", outcome: points[worth.indexOf(most)].outcome };
    return { ...move, estimate: [reply.low, reply.point, reply.high], chances };
  }

  /** The Pareto front, from our best outcome down. */
  front() {
    let highest = -Infinity;
    return (this.points ??= [...this.ranked]
      .sort((a, b) => b.own - a.own || b.opponent - a.opponent)
      .filter(({ opponent }) => opponent > highest && ((highest = opponent), true)));
  }
}

/** Our turns after this one. Under a clock it is a guess, which leaves 2% of the time unused. */
function turnsLeft({ step, elapsed }, { steps, seconds }) {
  const byClock = seconds && step && elapsed ? Math.trunc(((0.98 * seconds - elapsed) * step) / elapsed) - 1 : Infinity;
  return Math.min(steps ? steps - 1 - step : Infinity, byClock);
}

function spread(items, most) {
  const stride = Math.floor(items.length / most) + 1;
  return items.filter((_, index) => index % stride === 0);
}

serve(Asker, {
  rules: ["anl2024"],
  utilities: ["additive", "nonlinear"],
  predictor: true,
  capacity: 256,
  version: createHash("sha256").update(readFileSync(new URL(import.meta.url))).digest("hex").slice(0, 16),
});
