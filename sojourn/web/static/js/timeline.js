// A trajectory with days across and local hours down, so that a routine shows as bands of dots.

const dayOf = (checkin) => Math.floor(checkin.local / DAY);

class Timeline {
  #trajectory = [];
  #firstDay = 0;
  #chosenGap = svg("path", { class: "chosen-gap" });
  #chosenCheckin = svg("path", { class: "chosen-checkin" });

  constructor(onCheckin) {
    this.onCheckin = onCheckin;
    byId("cursor").oninput = (event) => onCheckin(this.#trajectory[event.target.value]);
  }

  show({ trajectory, gaps }) {
    this.#trajectory = trajectory;
    this.#firstDay = dayOf(trajectory[0]);
    const days = Math.max(dayOf(trajectory.at(-1)) - this.#firstDay, 0) + 1;
    const drawing = plot(
      days, 24, "Check-ins and gaps by day and hour",
      svg("path", { class: "rules", d: [0, 6, 12, 18].map((hour) => `M0 ${hour}H${days}`).join("") }),
      svg("path", { class: "gaps", d: gaps.map((gap) => this.#strokes(gap)).join("") }),
      svg("path", { class: "checkins", d: trajectory.map((checkin) => this.#dot(checkin)).join("") }),
      this.#chosenGap, this.#chosenCheckin,
    );
    drawing.onclick = (event) => this.onCheckin(this.#nearest(event, drawing.getScreenCTM()));
    byId("days").replaceChildren(drawing, axis(formatDate(trajectory[0].local), formatDate(trajectory.at(-1).local)));
    byId("cursor").max = trajectory.length - 1;
  }

  showGap(gap) {
    this.#chosenGap.setAttribute("d", gap ? this.#strokes(gap) : "");
  }

  showCheckin(checkin) {
    this.#chosenCheckin.setAttribute("d", this.#dot(checkin));
    byId("cursor").value = checkin.index;
    byId("cursor").ariaValueText = formatLocal(checkin);
    byId("moment").replaceChildren(text("when", formatLocal(checkin)), venueName(checkin.venue));
  }

  #point(checkin) {
    return new DOMPoint(dayOf(checkin) - this.#firstDay + 0.5, checkin.local / HOUR - 24 * dayOf(checkin));
  }

  #dot(checkin) {
    const { x, y } = this.#point(checkin);
    return `M${x} ${y}v0.001`;
  }

  // One stroke for each day that the gap touches.
  #strokes(gap) {
    const [from, to] = [this.#point(gap.from), this.#point(gap.to)];
    let path = `M${from.x} ${from.y}`;
    for (let x = from.x + 1; x <= to.x; x++) path += `V24M${x} 0`;
    return `${path}V${to.y}`;
  }

  #nearest({ clientX, clientY }, toScreen) {
    const distance = (checkin) => {
      const { x, y } = this.#point(checkin).matrixTransform(toScreen);
      return Math.hypot(x - clientX, y - clientY);
    };
    return this.#trajectory.reduce((best, checkin) => (distance(checkin) < distance(best) ? checkin : best));
  }
}
