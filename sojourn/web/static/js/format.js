// Times are seconds since 1970. They are printed as given: add the offset first for local time.

const HOUR = 3600;
const DAY = 24 * HOUR;

function timeFormat(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (seconds) => format.format(seconds * 1000).replace("Sept", "Sep");
}

const formatDate = timeFormat({ day: "numeric", month: "short", year: "numeric" });
const formatWeekday = timeFormat({ weekday: "short" });
const formatClock = timeFormat({ hour: "2-digit", minute: "2-digit" });
const formatMoment = (seconds) => `${formatDate(seconds)}, ${formatClock(seconds)}`;
const formatLocal = ({ local }) => `${formatWeekday(local)} ${formatMoment(local)}`;

const formatCount = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatShare = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const formatScore = (score) => score.toFixed(Math.abs(score) < 10 ? 2 : 0);

function formatDuration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 600 && minutes % 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return seconds < 3 * DAY ? `${Math.round(seconds / HOUR)} h` : `${Math.round(seconds / DAY)} days`;
}

function formatDistance(km) {
  if (km < 0.995) return `${Math.round(km * 100) * 10} m`;
  return `${km < 10 ? km.toFixed(1) : formatCount(Math.round(km))} km`;
}
