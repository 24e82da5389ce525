// The page's two sources of data, with one interface: `overview()`, `chart()`, `city()` and `user(id, gapEnd)`.
// Only the gap that closes at `gapEnd` is sure to have its rankings.

class ReportSource {
  live = false;
  absent = "This report holds no user with that id.";

  constructor(report) {
    this.report = report;
  }

  async overview() {
    const { overview, views } = this.report;
    return { ...overview, alerts: readAlerts(views), users: readUsers(views) };
  }

  async chart() {
    return this.report.chart;
  }

  async city() {
    return this.report.city;
  }

  async user(id) {
    const user = this.report.views.users.id.indexOf(id);
    return user < 0 ? null : readUser(this.report.views, user);
  }
}

class TokenRefused extends Error {}

class LiveSource {
  live = true;
  absent = "No check-in is stored for that id.";

  async overview() {
    const overview = await this.#get("page/overview");
    const alerts = overview.alerts.map((gap) => ({
      user: gap.user_id,
      start: Date.parse(gap.from.timestamp) / 1000,
      end: Date.parse(gap.to.timestamp) / 1000,
      venue: gap.to.venue_id,
      position: [gap.to.lat, gap.to.lon],
      probability: gap.probability,
    }));
    const cut = overview.totals.alerts > alerts.length;
    const coverage = cut ? `The latest ${alerts.length} alerts and the most active users. Find anyone by id.` : "";
    return { ...overview, alerts, coverage };
  }

  chart() {
    return this.#get("page/chart");
  }

  city() {
    return this.#get("page/city");
  }

  async user(id, gapEnd = -1) {
    const views = await this.#get(`page/user?${new URLSearchParams({ user_id: id, gap: gapEnd })}`);
    return views && readUser(views, 0);
  }

  async #get(path) {
    const headers = { Authorization: `Bearer ${sessionStorage.token}` };
    const response = await fetch(path, { headers }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (response.status === 401) throw new TokenRefused("The server refused that token.");
    if (response.status === 503) throw new Error(`Sojourn says: ${(await response.json()).detail}.`);
    if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
    return JSON.parse(await response.text(), reviveColumn);
  }
}
