// The searchable list of a run's stored negotiations. The server does the searching, a page at a time.
import { card, h, iconButton, pill, refill, table, tagged } from "./dom.js";
import { ENDINGS, score, whole } from "./words.js";

export const linkTo = (reference) => `/negotiations/${encodeURIComponent(reference)}`;

export function finder() {
  const address = new URLSearchParams(location.search);
  const search = h("input", { type: "search", maxlength: 200, value: address.get("q"), placeholder: "Agent, scenario, ending or id", "aria-label": "Search the negotiations", oninput: () => turnTo(0) });
  const [rows, count] = [h(".scroll", { id: "negotiations" }), h("span.note", { id: "found" })];
  const back = iconButton("previous", "Previous page", () => turnTo(page - 1));
  const on = iconButton("next", "Next page", () => turnTo(page + 1));
  let [page, requests, stored] = [Math.max(0, parseInt(address.get("page")) || 0), 0, null];

  function turnTo(wanted) {
    page = wanted;
    history.replaceState(null, "", search.value || page ? `?${new URLSearchParams({ q: search.value, page })}` : location.pathname);
    load();
  }

  function listing(found) {
    if (!found.length) return h("p.empty", search.value ? "Nothing matches." : "None is stored yet.");
    const scored = "utilities" in found[0];
    const row = ({ id, scenario, agents, ending, steps, utilities }) => [
      { class: "linked", onclick: (event) => event.target.closest("a") || location.assign(linkTo(id)) },
      h("a", { href: linkTo(id) }, `#${id}`), scenario, ...agents.map((name, seat) => tagged(`seat${seat}`, name)),
      pill(ending, ENDINGS[ending]), whole(steps), ...(scored ? [utilities.map(score).join("  ·  ")] : []),
    ];
    return table(["Id", "Scenario.wide.brief", "Opens.brief", "Answers.brief", "Ending", "Steps.number.wide", ...(scored ? ["Pay-offs.number.wide"] : [])], found.map(row));
  }

  async function load() {
    const request = ++requests;
    const reply = await fetch(`/api/negotiations?${new URLSearchParams({ q: search.value, page })}`).then((response) => response.json(), () => null);
    if (request !== requests || !reply) return;
    const last = reply.first + reply.rows.length;
    count.textContent = reply.rows.length ? `${whole(reply.first + 1)} to ${whole(last)} of ${whole(reply.count)}` : "";
    [back.disabled, on.disabled] = [page === 0, last >= reply.count];
    refill(rows, [reply.rows, !search.value], ([found]) => listing(found));
  }

  function refresh(nowStored) {
    if (nowStored !== stored) load();
    stored = nowStored;
  }

  return { element: card("Negotiations", h(".controls", search), rows, h(".controls.pager", count, back, on)), refresh };
}
