// The parts of the panel that describes one user: their home, what gives it away, and their gaps.

const RANKINGS = { venues: "All venues", unseen: "Never published" };

const venueName = ({ id, role }) => text("venue", role && text("role", role), idText(id));
const note = (message) => html("p", { class: "note" }, message);

function entry(badge, title, detail, value, onclick) {
  return html("li", {}, html("button", { class: "row", onclick }, badge, title, text("detail", detail), value));
}

function userSummary({ checkins, trajectory, gaps }) {
  const cut = trajectory.length < checkins ? `. Shown: the latest ${formatCount(trajectory.length)}, with ` : ", ";
  return `${counted(checkins, "check-in")}${cut}${counted(gaps.length, "flagged gap")}`;
}

function homePart({ home }, actions) {
  if (!home) return [note("No home yet. Homes are placed at each refit.")];
  const figures = [
    figure("Home within", formatDistance(home.radius_km), "The radius that holds the home 80% of the time"),
    figure("Localness", formatShare(home.localness), "The chance that this user lives in the region"),
  ];
  return [html("dl", { class: "figures" }, figures), html("button", { onclick: actions.home }, "Show home")];
}

function exposurePart({ withinMile, clues }, actions) {
  const entries = clues.map(({ checkin, checkins, share, reason }) =>
    entry(null, venueName(checkin.venue), `${reason} · ${counted(checkins, "check-in")}`,
      meter(share, formatShare(share)), () => actions.checkin(checkin)),
  );
  return [
    html("p", {}, "Chance that these check-ins place the home within a mile: ", html("strong", {}, formatShare(withinMile))),
    html("h3", {}, "What gives the most away", text("aside", "share of that chance")),
    html("ol", {}, entries),
  ];
}

function rankingEntries(ranking, actions) {
  if (!ranking.length) return [html("li", { class: "note" }, "No venue to suggest.")];
  return ranking.map(({ venue, score, probability, reason }, rank) =>
    entry(text(rank ? "badge predicted" : "badge predicted best", `${rank + 1}`), venueName(venue), reason,
      meter(score / ranking[0].score, Number.isNaN(probability) ? `score ${formatScore(score)}` : formatShare(probability)),
      () => actions.venue(venue)),
  );
}

function gapBody(gap, actions) {
  const end = (checkin, letter) =>
    entry(text("badge end", letter), venueName(checkin.venue), formatLocal(checkin), null, () => actions.checkin(checkin));
  const ranked = html("ol", { class: "ranking" }, rankingEntries(gap.venues, actions));
  const tabs = Object.entries(RANKINGS).map(([name, label]) => {
    const onchange = () => {
      ranked.replaceChildren(...rankingEntries(gap[name], actions));
      actions.ranking(gap, gap[name]);
    };
    const radio = html("input", { type: "radio", name: "ranking", onchange });
    radio.checked = name === "venues";
    return html("label", {}, radio, label);
  });
  return [
    html("ol", {}, end(gap.from, "A"), end(gap.to, "B")),
    html("fieldset", { class: "tabs", "aria-label": "Venues to rank" }, tabs),
    ranked,
  ];
}

function gapItem(gap, isOpen, actions) {
  const expected = gap.expectedSeconds >= 30 ? `, ${formatDuration(gap.expectedSeconds)} expected` : "";
  const onclick = () => actions.open(isOpen ? null : gap);
  const head = html("button", { class: "row", "aria-expanded": isOpen, onclick },
    text("when", formatLocal(gap.from)),
    text("detail", `${formatDuration(gap.to.time - gap.from.time)} gap${expected}`),
    meter(gap.probability, formatShare(gap.probability)),
  );
  return html("li", { class: isOpen ? "gap open" : "gap" }, head, isOpen && gapBody(gap, actions));
}

function gapsPart({ gaps }, open, actions) {
  if (!gaps.length) return [html("li", { class: "empty" }, "No gap of this user is flagged.")];
  return gaps.toReversed().map((gap) => gapItem(gap, gap === open, actions));
}
