// Starts the page. The address says what is open: `#user=ID`, and a gap's closing `&gap=TIME&venue=ID`.

const REFRESH_MS = 2000;
const CHART_SLACK = 0.001; // a smaller change in the alerts hardly moves a bar
const TOTALS = { checkins: "Check-ins", users: "Users", venues: "Venues", alerts: "Alerts" };

const data = JSON.parse(byId("data").textContent, reviveColumn);
const source = data.report ? new ReportSource(data.report) : new LiveSource();
const cityMap = new CityMap(data.settings);
const lists = new Lists(source.live, (alerts) => cityMap.showAlerts(alerts));
const userView = new UserView(cityMap, openGap);
const shown = { overview: null, model: null, venues: 0, charted: 0, user: null, hash: "" };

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
  const version = source.live && JSON.stringify(overview); // a report's is large, and never changes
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
  if (model !== shown.model || totals.venues !== shown.venues) cityMap.showCity(await source.city());
  Object.assign(shown, { overview: version, model, venues: totals.venues });
  return true;
}

// What has to change before an open user is drawn again.
const versionOf = (user) => JSON.stringify([user?.checkins, user?.home]);

// Opens what the address names, with `open` if that is a user, and says whether it did.
// Calls can overlap, so a place that is open by the time its data arrives is only brought up to date.
async function showPlace(open) {
  const [hash, { user: id, gap, venue }] = [location.hash, Object.fromEntries(place())];
  const gapEnd = /^\d{1,10}$/.test(gap) ? Number(gap) : undefined;
  const user = id ? await source.user(id, gapEnd) : null;
  if (hash !== location.hash) return false;
  const isNew = hash !== shown.hash;
  const chosen = user?.gaps.find(({ to }) => to.time === gapEnd && to.venue.id === venue);
  if (!id) userView.hide();
  else if (!user) userView.showMissing(id, source.absent);
  else if (isNew) open(user, chosen);
  else if (versionOf(user) !== shown.user) userView.update(user, chosen);
  lists.markCurrent();
  Object.assign(shown, { hash, user: versionOf(user) });
  return isNew;
}

async function openPlace() {
  const left = shown.hash;
  if (!(await showPlace((user, gap) => userView.show(user, gap)))) return;
  if (place().get("user")) {
    byId("user-id").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (left) lists.focus(left);
}

// Going from gap to gap adds nothing to the browser's history.
function openGap(gapPlace) {
  history.replaceState(null, "", linkTo(gapPlace));
  return attempt(() => showPlace((user, gap) => userView.toggle(user, gap)));
}

async function refresh() {
  const changed = await loadOverview();
  if (changed || location.hash !== shown.hash) await openPlace();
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
