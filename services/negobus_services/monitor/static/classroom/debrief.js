// The debrief, for the projector: every pair's deal, what was left on the table, and any pair's replay.
import { card, fill, h, refill, table, tagged } from "../dom.js";
import { mount, setPlace, setState } from "../frame.js";
import { errorBox } from "../seat/controls.js";
import { ask, follow } from "../seat/server.js";
import { ENDINGS, outcomeText, percent, score } from "../words.js";
import { namesHidden, namesSwitch } from "./names.js";
import { Replay } from "./replay.js";
import { spaceChart } from "./space.js";

let [setting, replay, loaded] = [null, null, null];
const mean = (numbers) => (numbers.length ? numbers.reduce((sum, each) => sum + each) / numbers.length : null);
const shownGames = () => setting.games.filter((game) => !rounds.value || game.round === +rounds.value);
const resultText = (game) => (game.agreement ? outcomeText(game.agreement) : game.ended_by_lecturer ? "Ended by the lecturer" : `No deal: ${ENDINGS[game.ending].toLowerCase()}`);

function namesOf(game) {
  if (game.agent) return setting.roles.map((role) => `the ${role}`);
  return game.names.map((name, seat) => (game.is_agent[seat] ? `${name} (agent)` : namesHidden() ? `the ${setting.roles[seat]}` : name));
}

function titleOf(game) {
  if (game.agent) return `${game.agent} in both seats`;
  return namesHidden() ? `Pair ${game.id + 1}${game.is_agent.includes(true) ? ", with the agent" : ""}` : namesOf(game).join(" and ");
}

const error = errorBox();
const [title, stillOpen] = [h("h1", "Debrief"), h("p.problem", { hidden: true }, "Games are still open, and this page shows what both sides want.")];
const rounds = h("select", { id: "rounds", "aria-label": "Rounds to show", onchange: () => setReplay(null) });
const chart = spaceChart(() => setting && { setting, games: shownGames(), titleOf, replay }, (item) => item.id != null && openReplay(item));
const [legend, side, comparison] = [h(".legend"), h(".stack"), h("section.card", { id: "comparison" })];
const pairs = h(".scroll", { id: "pairs", tabindex: 0, role: "group", "aria-label": "Every pair" });

async function openReplay(game) {
  const reply = game.moves ? game : await ask(`/api/debrief/${game.id}`);
  error.say(reply.error);
  if (reply.error) return;
  setReplay(new Replay(setting, game, reply.moves, { onChange: render, onClose: () => (setReplay(null), rounds.focus()) }));
  replay.title.focus({ preventScroll: true });
  chart.element.scrollIntoView({ block: "center" });
}

function setReplay(next) {
  replay?.stop();
  replay = next;
  fill(side, replay?.element ?? comparison);
  render();
}

/** The students' means beside the built-in agent's game. */
function compared(games) {
  const { reference, roles, discounted } = setting;
  const payoffs = (seat) => games.filter((game) => !game.is_agent[seat]).map((game) => game.payoffs[seat]);
  const rows = [
    ...roles.map((role, seat) => [`Mean pay-off, ${role}`, score(mean(payoffs(seat))), score(reference.payoffs[seat])]),
    ["Left on the table", score(mean(games.map((game) => game.left))), score(reference.left)],
    ["Deals", `${games.filter((game) => game.agreement).length} of ${games.length}`, reference.agreement ? "Yes" : "No"],
  ];
  const onFront = games.filter((game) => game.agreement && !game.better).length;
  const heads = h("tr", h("td"), h("th.number", "Class"), h("th.number.brief", reference.agent));
  const body = rows.map(([label, ...figures]) => h("tr", h("td.wrap", label), figures.map((figure) => h("td.number", figure))));
  return [
    h("h2", "The class, and an agent in the same seats"),
    h("table", h("thead", heads), h("tbody", body)),
    h("p", `${percent(onFront / (games.length || 1))} of the pairs reached the Pareto front.`),
    h("p.note", "Left on the table: how much more the two sides could have had together, with neither worse off.", discounted && " It and the chart leave out the discount, which the pay-offs include."),
    h("button", { id: "replay-agent", onclick: () => openReplay(reference) }, `Replay ${reference.agent} against itself`),
  ];
}

function pairsTable(games) {
  const row = (game) => [
    { "data-id": game.id },
    h("button.linklike", { "aria-label": `Replay ${titleOf(game)}, round ${game.round}`, onclick: () => openReplay(game) }, titleOf(game)),
    String(game.round),
    resultText(game),
    ...game.payoffs.map(score),
    score(game.left),
  ];
  const element = table(["Pair", "Round", "Result.wrap.stretch", "First.number", "Second.number", "Left on the table.number"], games.map(row));
  // The roles are a user's text, so they cannot go through the columns' "Title.class" notation.
  setting.roles.forEach((role, seat) => fill(element.tHead.rows[0].cells[3 + seat], `Pay-off: ${role}`));
  for (const { cells } of element.tBodies[0].rows) [...cells].forEach((cell, i) => (cell.dataset.title = element.tHead.rows[0].cells[i].textContent));
  return element;
}

function render() {
  if (!setting) return;
  const games = shownGames();
  const version = [games.length, rounds.value, namesHidden()];
  const shapes = replay ? [...namesOf(replay.game).map((name, seat) => [`seat${seat}`, name]), ["ring", "The result", "good"]] : [["seat0", "A pair's deal", "good"], ["square", titleOf(setting.reference), "seat1"]];
  refill(legend, [...shapes, ["solid", "Pareto front", "ink"], ["nash", "Nash point"], ["dashed", "What no deal pays"]], (entries) => entries.map((entry) => tagged(...entry)));
  refill(comparison, version, () => compared(games));
  refill(pairs, version, () => (games.length ? pairsTable(games) : h("p.empty", "No game has ended yet.")));
  replay?.render(titleOf(replay.game), namesOf(replay.game));
  chart.draw();
}

async function onOverview({ stored, games }) {
  stillOpen.hidden = games.every((game) => game.ending);
  if (stored === loaded) return;
  loaded = stored;
  const reply = await ask("/api/debrief");
  error.say(reply.error);
  if (reply.error) return (loaded = null);
  setting = reply;
  title.textContent = `Debrief: ${setting.scenario}`;
  for (const round of new Set(setting.games.map((game) => game.round))) rounds.options[round] ??= h("option", { value: round }, `Round ${round}`);
  render();
}

rounds.append(h("option", { value: "" }, "All rounds"));
fill(side, comparison);
const heading = h(".heading", title, h(".controls", rounds, namesSwitch("Hide names", render), h("a", { href: "/lecturer" }, "Back to the class")));
mount(heading, stillOpen, error.element, h(".debrief", h("section.card", chart.element, legend), side), card("Every pair", h("span.note", "Choose one to replay it"), pairs));
document.querySelector(".brand").href = "/lecturer";
setPlace(["Class", "/lecturer"], ["Debrief"]);
follow("/api/class", { overview: onOverview }, (state) => setState(state === "refused" ? "closed" : state));
