// Reads what views.py packs: the columns of many users in a report, and of one user live.

const E7 = 1e7;
const VAGUE_ROLES = new Set(["unknown", "other"]);
const ARRAYS = {
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, int8: Int8Array, int16: Int16Array,
  int32: Int32Array, float32: Float32Array, float64: Float64Array,
};

// A reviver for JSON.parse.
function reviveColumn(_, value) {
  if (!value?.dtype) return value;
  const binary = atob(value.base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new ARRAYS[value.dtype](bytes.buffer);
}

// The rows that belong to one owner, in a table that has `starts`.
function rowsOf({ starts }, owner) {
  return Array.from({ length: starts[owner + 1] - starts[owner] }, (_, index) => starts[owner] + index);
}

const readPosition = ({ lat_e7, lon_e7 }, row) => [lat_e7[row] / E7, lon_e7[row] / E7];

function readVenue({ venues, words }, row) {
  const position = readPosition(venues, row);
  const role = words.roles[venues.role[row]];
  return { id: venues.id[row], position, role: VAGUE_ROLES.has(role) ? null : role };
}

function readRanking(views, ranking, gap) {
  return rowsOf(ranking, gap).map((row) => ({
    venue: readVenue(views, ranking.venue[row]),
    score: ranking.score[row],
    probability: ranking.probability[row],
    reason: views.words.reasons[ranking.reason[row]],
  }));
}

function readUser(views, user) {
  const { users, checkins, gaps, clues } = views;
  const trajectory = rowsOf(checkins, user).map((row, index) => ({
    index,
    time: checkins.time[row],
    local: checkins.time[row] + 60 * checkins.offset[row],
    venue: readVenue(views, checkins.venue[row]),
  }));
  const checkinAt = (row) => trajectory[row - checkins.starts[user]];
  return {
    id: users.id[user],
    checkins: users.checkins[user],
    home: users.home[user],
    trajectory,
    gaps: rowsOf(gaps, user).map((row) => ({
      from: checkinAt(gaps.closing[row] - 1),
      to: checkinAt(gaps.closing[row]),
      probability: gaps.probability[row],
      expectedSeconds: gaps.expected_seconds[row],
      venues: readRanking(views, gaps.venues, row),
      unseen: readRanking(views, gaps.unseen, row),
    })),
    withinMile: users.within_mile[user],
    clues: rowsOf(clues, user).map((row) => ({
      checkin: checkinAt(clues.row[row]),
      checkins: clues.checkins[row],
      share: clues.share[row],
      reason: views.words.clue_reasons[clues.reason[row]],
    })),
  };
}

function readAlerts({ users, checkins, gaps, venues }) {
  return users.id.flatMap((id, user) =>
    rowsOf(gaps, user).map((row) => ({
      user: id,
      start: checkins.time[gaps.closing[row] - 1],
      end: checkins.time[gaps.closing[row]],
      venue: venues.id[checkins.venue[gaps.closing[row]]],
      position: readPosition(venues, checkins.venue[gaps.closing[row]]),
      probability: gaps.probability[row],
    })),
  );
}

function readUsers({ users, gaps }) {
  return users.id.map((id, user) => ({
    id,
    checkins: users.checkins[user],
    alerts: gaps.starts[user + 1] - gaps.starts[user],
    radiusKm: users.home[user]?.radius_km,
  }));
}
