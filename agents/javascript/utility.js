// What outcomes are worth, from the issues and a utility in a start message.

const MOST_LISTED = 10_000;
const POINTS = 21;

/** The function from an outcome to its utility. */
export function utilityOf(issues, spec) {
  const uncapped = spec.type === "additive" ? additive(issues, spec) : nonlinear(spec);
  return (outcome) => Math.min(uncapped(outcome), spec.cap ?? Infinity);
}

/** Every outcome of a small space. Of a large one, those on the way up each utility from random starts. */
export function candidates(issues, utilities, seed) {
  const axes = issues.map(axis);
  if (axes.reduce((size, values) => size * values.length, 1) <= MOST_LISTED) {
    return axes.reduce((heads, values) => heads.flatMap((head) => values.map((value) => [...head, value])), [[]]);
  }
  const random = generator(seed);
  const found = [];
  while (found.length < MOST_LISTED) {
    for (const utility of utilities) {
      let best = axes.map((values) => values[Math.floor(random() * values.length)]);
      let height = utility(best);
      for (const [issue, values] of axes.entries()) {
        for (const value of values) {
          const outcome = best.map((old, index) => (index === issue ? value : old));
          found.push(outcome);
          if (utility(outcome) > height) [best, height] = [outcome, utility(outcome)];
        }
      }
    }
  }
  return found;
}

function additive(issues, { terms, offset }) {
  const scorers = terms.map((term, issue) => {
    if (term.type === "curve") return (value) => interpolate(term.points, value);
    const scores = new Map(issues[issue].values.map((value, position) => [value, term.scores[position]]));
    return (value) => scores.get(value);
  });
  return (outcome) => terms.reduce((sum, { weight }, issue) => sum + weight * scorers[issue](outcome[issue]), offset);
}

function nonlinear({ boxes, divisor }) {
  const counts = ({ bounds, inside }, outcome) =>
    bounds.every(({ issue, low, high }) => low <= outcome[issue] && outcome[issue] <= high) === inside;
  return (outcome) => boxes.reduce((sum, box) => sum + (counts(box, outcome) ? box.utility : 0), 0) / divisor;
}

function interpolate(points, value) {
  const next = points.findIndex(([x]) => value <= x);
  if (next <= 0) return points.at(next)[1]; // flat before the first point, and after the last
  const [[x0, y0], [x1, y1]] = points.slice(next - 1);
  return y0 + ((y1 - y0) * (value - x0)) / (x1 - x0);
}

/** The values that are tried: all of a discrete issue's, and points of a range. */
function axis({ type, values, low, high }) {
  if (type === "discrete") return values;
  const count = type === "integer" ? Math.min(POINTS, high - low + 1) : POINTS;
  return Array.from({ length: count }, (_, point) => {
    const value = Math.min(high, low + ((high - low) * point) / Math.max(1, count - 1));
    return type === "integer" ? Math.round(value) : value;
  });
}

/** Park and Miller's generator: Math.random takes no seed, and a run's seed should reproduce its play. */
function generator(seed) {
  let state = (seed % 2147483646) + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}
