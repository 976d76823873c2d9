// How a game ended, and what it paid.
import { h } from "../dom.js";
import { score } from "../words.js";
import { endingReason, opponentName, termsOf } from "./wording.js";

export const endingCard = () => h("section.card.ending", { id: "ending", tabindex: -1, "aria-label": "How it ended" });

export function endingOf(view, reason = endingReason(view.end, view.seat, view.last_action, opponentName(view))) {
  const { agreement, payoff } = view.end;
  return [h("h2", reason), agreement && termsOf(view.issues, agreement), payoff != null && h("p.figure.payoff", score(payoff), h("small", " is your pay-off"))];
}
