// The seat's sentences.
import { h } from "../dom.js";
import { counted, score, valueText } from "../words.js";

export const mine = (view) => `seat${view.seat}`;
export const theirs = (view) => (view.seat ? "seat0" : "seat1");
export const theirOffer = (view) => view.offers.findLast((offer) => offer.seat !== view.seat);
export const opponentName = (view) => view.opponent ?? "Your opponent";

export const termsOf = (issues, outcome) => h("dl.deal", issues.map((issue, i) => [h("dt", issue.name), h("dd", valueText(outcome[i]))]));

export function clockText(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** A pay-off as a large figure, and how it compares with no deal at the same moment. */
export function payoffFigure(payoff, noDeal, when, opponentWorth) {
  const gap = score(Math.abs(payoff - noDeal));
  const compared = gap === score(0) ? "The same as no deal." : `${gap} ${payoff < noDeal ? "less" : "more"} than no deal.`;
  const toThem = opponentWorth != null && h("p.note", `It is worth ${score(opponentWorth)} to them.`);
  return [h("p.figure", score(payoff), h("small", ` ${when}`)), h(`p.note.compared${payoff < noDeal ? ".worse" : ""}`, compared), toThem];
}

export function endingTitle({ ending, steps }) {
  if (ending === "aborted") return "Cut short";
  return `${ending === "agreement" ? "Deal" : "No deal"}${steps ? ` after ${counted(steps, "step")}` : ""}`;
}

/** Who ended the game, and how. `lastAction` is this seat's last move. */
export function endingReason({ ending, fault }, seat, lastAction, opponent) {
  if (ending === "agreement") return lastAction === "accept" ? "You accepted their offer." : `${opponent} accepted your offer.`;
  if (lastAction === "walk_away" && !fault && ending !== "aborted") return "You walked away.";
  if (ending === "walk_away") return `${opponent} walked away.`;
  if (ending === "deadline") return "The deadline came before an offer was accepted.";
  if (ending === "aborted") return "The game was interrupted, through no fault of yours. It does not count, and will start again.";
  if (fault.seat !== seat) return `${opponent} ran out of time, or could not go on.`;
  if (fault.reason.startsWith("silence: no answer")) return "You ran out of time.";
  return `Your seat could not go on: ${fault.reason}`;
}
