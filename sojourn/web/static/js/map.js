// The map: the city, and over it one user's venues, home, chosen gap and chosen check-in.

const TRAIL_LENGTH = 6;
const WIDEST_HOME_KM = 30; // a visitor's radius can span a country
const MARGINS = { paddingTopLeft: [36, 80], paddingBottomRight: [48, 52] }; // clear of the legend and the buttons
const HOME_GLYPH = "M8 2.5 2 8h1.7v5h3.1V9.6h2.4V13h3.1V8H14z";

function pin(position, className, content, tooltip, zIndexOffset, size = 22) {
  const icon = L.divIcon({ className: `pin ${className}`, html: html("span", {}, content), iconSize: [size, size] });
  // The panel lists every pin, so the keyboard need not visit them twice.
  const marker = L.marker(position, { icon, zIndexOffset, keyboard: false, riseOnHover: true });
  return marker.bindTooltip(html("div", {}, tooltip), { direction: "top", offset: [0, -10] });
}

const line = (positions, className) => L.polyline([], { positions, className, interactive: false });
const positionsOf = (items) => items.map((item) => item.venue.position);

// Each leg goes the short way, also across 180 degrees, from whichever end is nearer to the longitude.
function shortLegs(positions, longitude) {
  const offset = ([, lon]) => Math.abs(lon - longitude);
  return positions.slice(1).map((next, index) => {
    const ends = [positions[index], next].map((end) => nearestCopy(end, longitude));
    const [, nearer] = offset(ends[0]) < offset(ends[1]) ? ends[0] : ends[1];
    return ends.map((end) => nearestCopy(end, nearer));
  });
}

function visitedVenues(trajectory, onCheckin) {
  const visits = [...Map.groupBy(trajectory, (checkin) => checkin.venue.id).values()];
  visits.sort((a, b) => b.length - a.length);
  return visits.map((checkins) => {
    const { venue } = checkins[0];
    const radius = 3 + 9 * Math.sqrt((checkins.length - 1) / Math.max(visits[0].length, 30));
    return L.circleMarker(venue.position, { radius, className: "visited" })
      .bindTooltip(() => html("div", {}, venueName(venue), counted(checkins.length, "check-in")))
      .on("click", () => onCheckin(checkins.at(-1)));
  });
}

function homeMarks({ lat, lon, radius_km }) {
  const glyph = svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: HOME_GLYPH }));
  const className = radius_km < WIDEST_HOME_KM ? "home" : "home wide";
  return [
    L.circle([lat, lon], { radius: 1000 * radius_km, className, interactive: false }),
    // Larger than the others, so that it shows around a prediction of the home itself.
    pin([lat, lon], "home", glyph, `Home, within ${formatDistance(radius_km)}`, 0, 32),
  ];
}

function alertMark(alert) {
  return L.circleMarker(alert.position, { radius: 5.5, className: "alert" })
    .bindTooltip(() => html("div", {}, html("div", {}, idText(alert.user)), alertDetail(alert)))
    .on("click", () => (location.hash = linkTo(placeOf(alert))));
}

class CityMap {
  #map = L.map("map", { zoomControl: false, zoomSnap: 0.5, minZoom: 2, maxZoom: 18 }).setView([25, 0], 2);
  #city = new CityLayer({ zIndex: 2 }).addTo(this.#map);
  #groups = { alerts: L.layerGroup(), user: L.layerGroup(), gap: L.layerGroup(), highlight: L.layerGroup() };
  #placed = false;

  constructor({ tiles, tiles_credit }) {
    Object.values(this.#groups).forEach((group) => group.addTo(this.#map));
    L.control.zoom({ position: "topright" }).addTo(this.#map);
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.#map);
    this.#map.attributionControl.setPrefix("Leaflet");
    // Leaflet takes an attribution as HTML.
    if (tiles) L.tileLayer(tiles, { attribution: text("", tiles_credit).innerHTML }).addTo(this.#map);
    this.#map.on("moveend", () => {
      Object.values(this.#groups).forEach((group) => group.eachLayer((layer) => this.#bringNear(layer)));
    });
    new ResizeObserver(() => this.#map.invalidateSize()).observe(byId("map"));
  }

  showCity(venues) {
    const positions = Array.from(venues.lat_e7, (_, row) => readPosition(venues, row));
    this.#city.setPositions(positions);
    if (positions.length && !this.#placed) this.#fit(busiestBounds(positions));
  }

  showAlerts(alerts) {
    this.#draw("alerts", alerts.map(alertMark));
  }

  clearUser() {
    for (const group of ["user", "gap", "highlight"]) this.#draw(group, []);
  }

  showUser({ trajectory, home }, onCheckin) {
    const marks = [line(positionsOf(trajectory), "legs"), ...visitedVenues(trajectory, onCheckin)];
    this.#draw("user", [...(home ? homeMarks(home) : []), ...marks]);
  }

  showGap(gap, ranking) {
    this.#draw("highlight", []);
    if (!gap) return this.#draw("gap", []);
    const [from, to] = positionsOf([gap.from, gap.to]);
    const end = (checkin, letter) =>
      pin(checkin.venue.position, `end end-${letter}`, letter, [venueName(checkin.venue), formatLocal(checkin)], 2000);
    const pins = ranking.map(({ venue, reason }, rank) =>
      pin(venue.position, rank ? "predicted" : "predicted best", `${rank + 1}`, [venueName(venue), reason], 1500 - 100 * rank),
    );
    const detour = line([from, ...positionsOf(ranking.slice(0, 1)), to], "detour");
    this.#draw("gap", [detour, end(gap.from, "A"), end(gap.to, "B"), ...pins]);
  }

  // Rings a venue, and traces the last of the check-ins that led there.
  highlight({ position }, checkins = []) {
    const ring = L.circleMarker(position, { radius: 16, className: "here", interactive: false });
    this.#draw("highlight", [line(positionsOf(checkins.slice(-TRAIL_LENGTH)), "trail"), ring]);
    this.#map.panInside(nearestCopy(position, this.#map.getCenter().lng), MARGINS);
  }

  fitUser({ trajectory }) {
    this.#fit(busiestBounds(positionsOf(trajectory)));
  }

  fitHome({ lat, lon, radius_km }) {
    this.#fit(L.latLng(lat, lon).toBounds(3000 * Math.min(radius_km, WIDEST_HOME_KM)));
  }

  // A gap that is a flight shows only the city of its best guess.
  fitGap(gap, ranking) {
    const positions = positionsOf([...ranking, gap.to, gap.from]);
    const best = L.latLng(positions[0]);
    const near = positions.filter((position) => best.distanceTo(position) < 2 * CITY_METRES);
    this.#fit(L.latLngBounds(near.map((position) => nearestCopy(position, best.lng))));
  }

  #draw(group, layers) {
    this.#groups[group].clearLayers();
    layers.forEach((layer) => this.#groups[group].addLayer(this.#bringNear(layer)));
  }

  // Moves a mark or a line to the copy of the world that is in view.
  #bringNear(layer) {
    const { lng } = this.#map.getCenter();
    if (layer.options.positions) return layer.setLatLngs(shortLegs(layer.options.positions, lng));
    const position = nearestCopy(layer.getLatLng(), lng);
    return layer.getLatLng().equals(position) ? layer : layer.setLatLng(position);
  }

  #fit(bounds) {
    this.#placed = true;
    this.#map.invalidateSize().fitBounds(bounds, { ...MARGINS, maxZoom: 16, animate: false });
  }
}
