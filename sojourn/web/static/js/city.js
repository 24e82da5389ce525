// The base map that needs no tile server: every venue as a dot, so that the streets show through.

const CITY_METRES = 40_000;
const SPARSE_VENUES = 10_000;

// The map repeats the world from side to side. This is the copy of a position that is nearest to a longitude.
function nearestCopy(position, longitude) {
  const { lat, lng } = L.latLng(position);
  return [lat, lng + 360 * Math.round((longitude - lng) / 360)];
}

const CityLayer = L.GridLayer.extend({
  points: [],

  setPositions(positions) {
    this.points = positions.map((position) => L.CRS.EPSG3857.latLngToPoint(L.latLng(position), 0));
    return this.redraw();
  },

  createTile({ x, y, z }) {
    const size = this.getTileSize().x;
    const tile = html("canvas", { width: size * devicePixelRatio, height: size * devicePixelRatio });
    const context = tile.getContext("2d");
    const radius = Math.min(Math.max(0.3 * (z - 8), 0.9), 2) * (this.points.length < SPARSE_VENUES ? 1.5 : 1);
    const scale = 2 ** z;
    context.scale(tile.width / size, tile.width / size);
    context.fillStyle = "rgb(125 135 150 / 0.45)"; // reads on the light theme and the dark
    for (const point of this.points) {
      const [left, top] = [point.x * scale - x * size, point.y * scale - y * size];
      if (Math.min(left, top) < -radius || Math.max(left, top) > size + radius) continue;
      context.beginPath();
      context.arc(left, top, radius, 0, 2 * Math.PI);
      context.fill();
    }
    return tile;
  },
});

// The bulk of the city that has most of these positions. Fitting all of them would show an ocean.
function busiestBounds(positions) {
  const cells = Map.groupBy(positions, ([lat, lon]) => `${Math.round(lat * 4)} ${Math.round(lon * 4)}`);
  const busiest = [...cells.values()].reduce((best, cell) => (cell.length > best.length ? cell : best));
  const centre = L.latLng(busiest[0]);
  const near = positions
    .filter((position) => centre.distanceTo(position) < CITY_METRES)
    .map((position) => nearestCopy(position, centre.lng));
  const [lats, lons] = [0, 1].map((part) => Float64Array.from(near, (position) => position[part]).sort());
  const outliers = Math.floor(near.length * 0.04);
  return L.latLngBounds([lats[outliers], lons[outliers]], [lats.at(-1 - outliers), lons.at(-1 - outliers)]);
}
