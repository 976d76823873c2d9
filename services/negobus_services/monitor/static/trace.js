// One negotiation as the page knows it: its header, its messages so far, and the move that the replay has reached.

export const SEATS = [0, 1];
/** The page sets two sides against each other, as its charts have two axes. */
export const opponent = (seat) => SEATS.find((other) => other !== seat);
export const FROM_REFEREE = new Set(["start", "turn", "answer", "rejection", "end"]);

/** Where a value lies among those of its issue, from 0 to 1. */
export function placeOf({ values, low, high }, value) {
  return values ? values.indexOf(value) / (values.length - 1 || 1) : (value - low) / (high - low || 1);
}

export class Trace {
  constructor(header) {
    Object.assign(this, header);
    this.lines = [];
    this.moves = [];
    this.offers = [[], []];
    /** Each seat's offers, less those that land where an earlier one did in utility space. */
    this.distinct = [[], []];
    this.visited = new Set();
    this.estimates = [[], []];
    /** For each seat, its moves that have notes, and for each name those in which the note is a number. */
    this.noted = [[], []];
    this.curves = [new Map(), new Map()];
    /** For each seat, the lines that it logged in each step. They come after the ending. */
    this.logs = [new Map(), new Map()];
    this.questions = [];
    this.ending = null;
    /** How many of the moves are on show. */
    this.shown = 0;
  }

  /** Each line's `position` is the number of moves on show at which it has happened. */
  add(lines) {
    for (const [kind, seat, step, at, body, worth] of lines) {
      const line = { kind, seat, step, at, body, worth, position: this.moves.length };
      this.lines.push(line);
      if (kind === "answer") this.questions.push(line);
      if (body.type !== "move") continue;
      const standing = this.moves.at(-1)?.outcome;
      line.outcome = kind === "accept" ? standing : body.outcome;
      line.position = this.moves.push(line);
      if (body.estimate) this.estimates[seat].push(line);
      if (body.notes) this.addNotes(line);
      if (kind === "offer") {
        this.offers[seat].push(line);
        const place = `${seat} ${worth}`;
        if (!this.visited.has(place)) this.distinct[seat].push(line);
        this.visited.add(place);
      }
    }
  }

  addNotes(move) {
    const curves = this.curves[move.seat];
    this.noted[move.seat].push(move);
    for (const [name, value] of Object.entries(move.body.notes)) {
      if (typeof value !== "number") continue;
      if (!curves.has(name)) curves.set(name, []);
      curves.get(name).push(move);
    }
  }

  addLogs({ lines, left_out }) {
    this.logLinesLeftOut = left_out;
    for (const [step, seat, text] of lines) {
      if (!this.logs[seat].has(step)) this.logs[seat].set(step, []);
      this.logs[seat].get(step).push(text);
    }
  }

  /** Those of these lines that are on show. */
  past(lines) {
    const end = lines.findLastIndex((line) => line.position <= this.shown);
    return lines.slice(0, end + 1);
  }

  latestOffer(seat) {
    return this.offers[seat].findLast((line) => line.position <= this.shown);
  }

  get move() {
    return this.moves[this.shown - 1];
  }

  /** The ending, unless the replay has yet to reach it. */
  get shownEnding() {
    return this.shown === this.moves.length ? this.ending : null;
  }

  get deal() {
    return this.move?.kind === "accept" ? this.move : null;
  }
}
