// Starts the page. The address says what is open: `#user=ID`, and `&gap=` with a gap's closing time.

const REFRESH_MS = 2000;
const CHART_SLACK = 0.001; // a smaller change in the alerts hardly moves a bar
const TOTALS = { checkins: "Check-ins", users: "Users", venues: "Venues", alerts: "Alerts" };

const data = JSON.parse(byId("data").textContent, reviveColumn);
const source = data.report ? new ReportSource(data.report) : new LiveSource();
const cityMap = new CityMap(data.settings);
const lists = new Lists(source.live, (alerts) => cityMap.showAlerts(alerts));
const userView = new UserView(cityMap);
const shown = { overview: null, model: null, charted: 0, user: null, hash: "" };

const place = () => new URLSearchParams(location.hash.slice(1));

function showProblem(message) {
  if (byId("problem").textContent !== message) byId("problem").textContent = message;
}

function askForToken(message) {
  sessionStorage.removeItem("token");
  showProblem(message);
  byId("workspace").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

// When the work fails, the page says why and keeps what it has.
async function attempt(work) {
  try {
    await work();
    showProblem("");
  } catch (error) {
    if (error instanceof TokenRefused) askForToken(error.message);
    else showProblem(source.live ? `${error.message} Trying again…` : error.message);
  }
}

async function loadOverview() {
  const overview = await source.overview();
  const { totals, model, coverage } = overview;
  const version = JSON.stringify([totals, model]);
  if (version === shown.overview) return false;
  const figures = Object.entries(TOTALS).map(([name, label]) => figure(label, formatCount(totals[name])));
  byId("totals").replaceChildren(...figures);
  byId("model").textContent = model;
  byId("coverage").textContent = coverage;
  lists.show(overview);
  if (model !== shown.model || Math.abs(totals.alerts - shown.charted) > CHART_SLACK * shown.charted) {
    showChart(await source.chart());
    shown.charted = totals.alerts;
  }
  if (model !== shown.model) cityMap.showCity(await source.city());
  Object.assign(shown, { overview: version, model });
  return true;
}

// What has to change before an open user is drawn again.
const versionOf = (user) => JSON.stringify([user?.checkins, user?.home]);

async function openPlace() {
  const [hash, id, gapEnd] = [location.hash, place().get("user"), Number(place().get("gap"))];
  const user = id ? await source.user(id) : null;
  if (hash !== location.hash) return;
  if (user) userView.show(user, gapEnd);
  else if (id) userView.showMissing(id, source.absent);
  else userView.hide();
  lists.markCurrent();
  if (id) byId("user-id").focus({ preventScroll: true });
  else if (shown.hash) lists.focus(shown.hash);
  if (id) scrollTo(0, 0);
  Object.assign(shown, { hash, user: versionOf(user) });
}

async function refresh() {
  const changed = await loadOverview();
  const [hash, id] = [location.hash, place().get("user")];
  if (hash !== shown.hash) return openPlace();
  if (!changed || !id) return;
  const user = await source.user(id);
  if (hash !== location.hash || versionOf(user) === shown.user) return;
  shown.user = versionOf(user);
  if (user) userView.update(user);
  else userView.showMissing(id, source.absent);
}

async function run() {
  byId("workspace").hidden = false;
  userView.hide();
  await attempt(refresh);
  while (source.live && sessionStorage.token) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden && sessionStorage.token) await attempt(refresh);
  }
}

// A token in the fragment reaches no server, log or referrer. It leaves the address bar at once.
function signIn(token) {
  sessionStorage.token = token;
  if (place().has("token")) history.replaceState(null, "", location.pathname);
  location.reload();
}

function start() {
  byId("title").textContent = data.title;
  byId("title").classList.toggle("live", source.live);
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    signIn(byId("token").value.trim());
  };
  onkeydown = (event) => {
    if (event.key === "Escape" && place().has("user")) location.hash = "";
  };
  const hasNewToken = () => source.live && place().has("token");
  onhashchange = () => (hasNewToken() ? signIn(place().get("token")) : attempt(openPlace));
  if (hasNewToken()) signIn(place().get("token"));
  else if (source.live && !sessionStorage.token) askForToken("");
  else run();
}

start();
