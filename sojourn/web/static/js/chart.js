// Alerts over time, as bars of the shortest period that gives few enough of them.

const MOST_BARS = 64;
const PERIODS = [
  [1, "hour"], [6, "6 hours"], [24, "day"], [168, "week"], [336, "2 weeks"], [720, "30 days"],
  [2184, "13 weeks"], [8766, "year"],
];

function binAlerts({ starts, counts }) {
  const hours = Array.from(starts, (start) => start / HOUR);
  const span = hours.at(-1) - hours[0];
  const [size, period] = PERIODS.find(([size]) => span / size < MOST_BARS) ?? PERIODS.at(-1);
  // A young feed gets some empty bars on the left, so that its first does not fill the chart.
  const length = Math.max(Math.floor(hours.at(-1) / size) - Math.floor(hours[0] / size) + 1, 24);
  const first = Math.floor(hours.at(-1) / size) - length + 1;
  const bars = Array.from({ length }, (_, bar) => ({ start: (first + bar) * size * HOUR, count: 0 }));
  hours.forEach((hour, row) => (bars[Math.floor(hour / size) - first].count += counts[row]));
  if (bars[0].count) bars[0].start = starts[0]; // its period may begin long before the trace does
  return { bars, period, format: size < 24 ? formatMoment : formatDate };
}

function showChart(alertsPerHour) {
  if (!alertsPerHour.starts.length) {
    byId("chart-title").replaceChildren("Alerts over time");
    byId("chart").replaceChildren(plot(1, 1, "No alerts"));
    return;
  }
  const { bars, period, format } = binAlerts(alertsPerHour);
  const peak = Math.max(...bars.map((bar) => bar.count));
  const marks = bars.map(({ start, count }, index) => {
    const box = { x: index + 0.12, width: 0.76, y: 1 - count / peak, height: count / peak };
    return svg("rect", box, svg("title", {}, `From ${format(start)} UTC: ${counted(count, "alert")}`));
  });
  byId("chart-title").replaceChildren(`Alerts per ${period}`, text("aside", `peak ${formatCount(peak)}`));
  byId("chart").replaceChildren(
    plot(bars.length, 1, `Alerts per ${period}`, marks),
    axis(format(bars[0].start), format(alertsPerHour.starts.at(-1))),
  );
}
