// The list of alerts or users, and the search that narrows it.

const PAGE_SIZE = 50;

function listRow(place, title, detail, value) {
  const link = html("a", { class: "row", href: linkTo(place) }, title, text("detail", detail), value);
  return html("li", {}, link);
}

const placeOf = ({ user, end, venue }) => ({ user, gap: end, venue });
const alertDetail = ({ start, end }) => `${formatDuration(end - start)} gap · ${formatMoment(end)} UTC`;

function alertRow(alert) {
  const { user, probability } = alert;
  return listRow(placeOf(alert), idText(user), alertDetail(alert), meter(probability, formatShare(probability)));
}

function userRow({ id, checkins, alerts, radiusKm }) {
  const detail = [counted(checkins, "check-in"), alerts && counted(alerts, "alert")].filter(Boolean).join(" · ");
  const radius = radiusKm && html("span", { class: "radius", title: "Home radius" }, formatDistance(radiusKm));
  return listRow({ user: id }, idText(id), detail, radius);
}

const LISTINGS = {
  latest: { items: "alerts", row: alertRow, order: (a, b) => b.end - a.end },
  likeliest: { items: "alerts", row: alertRow, order: (a, b) => b.probability - a.probability || b.end - a.end },
  users: { items: "users", row: userRow, order: (a, b) => b.checkins - a.checkins },
};

class Lists {
  #overview = { alerts: [], users: [] };
  #length = PAGE_SIZE;

  constructor(live, onAlerts) {
    this.live = live;
    this.onAlerts = onAlerts;
    byId("listing").onchange = byId("query").oninput = () => this.#draw(PAGE_SIZE);
    byId("more").onclick = () => {
      const shown = this.#length;
      this.#draw(shown + PAGE_SIZE);
      byId("list").querySelectorAll("a")[shown].focus();
    };
    byId("search").onsubmit = (event) => {
      event.preventDefault();
      if (byId("query").value) location.hash = linkTo({ user: byId("query").value });
    };
  }

  show(overview) {
    this.#overview = overview;
    this.#draw(this.#length);
  }

  markCurrent() {
    for (const link of byId("list").querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash;
  }

  focus(hash) {
    const links = [...byId("list").querySelectorAll("a")];
    const userOf = (hash) => hash.split("&")[0];
    const link = links.find((link) => link.hash === hash) ?? links.find((link) => userOf(link.hash) === userOf(hash));
    (link ?? byId("query")).focus({ preventScroll: true });
  }

  #draw(length) {
    const { items, row, order } = LISTINGS[byId("listing").querySelector(":checked").value];
    const query = byId("query").value.toLowerCase();
    const found = this.#overview[items].filter((item) => (item.user ?? item.id).toLowerCase().includes(query));
    const focused = byId("list").querySelector(":focus");
    this.#length = length;
    const listed = found.sort(order).slice(0, length);
    byId("list").replaceChildren(...listed.map(row));
    this.onAlerts(items === "alerts" ? listed : []);
    byId("list-empty").textContent = found.length ? "" : this.#whyEmpty(items, query);
    byId("more").hidden = found.length <= length;
    this.markCurrent();
    if (focused) this.focus(focused.hash);
  }

  #whyEmpty(items, query) {
    if (query) return `None of the listed ${items} match. Press Enter to look up this exact id.`;
    if (!this.#overview.totals.checkins) {
      return this.live ? "No check-ins yet. Start a worker, then feed it a file." : "This trace has no check-ins.";
    }
    if (items === "users") return "Users are listed after the first refit. Until then, find one by id.";
    return this.live ? "No alerts yet. They appear here as gaps close." : "No gap was flagged in this trace.";
  }
}
