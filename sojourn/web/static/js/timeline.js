// A trajectory with days across and local hours down, so that a routine shows as bands of dots.

const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

const dayOf = (checkin) => Math.floor(checkin.local / DAY);

class Timeline {
  #trajectory = [];
  #firstDay = 0;
  #index = 0;
  #chosenGap = svg("path", { class: "chosen-gap" });
  #chosenCheckin = svg("path", { class: "chosen-checkin" });

  constructor(onCheckin) {
    this.onCheckin = onCheckin;
    // The slider runs in time, so that it lines up with the drawing. The keys go by check-in.
    byId("cursor").oninput = ({ target }) => onCheckin(this.#nearest(({ local }) => Math.abs(local - target.value)));
    byId("cursor").onkeydown = (event) => {
      if (!STEPS[event.key]) return;
      event.preventDefault();
      onCheckin(this.#trajectory[this.#index + STEPS[event.key]] ?? this.#trajectory[this.#index]);
    };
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
    drawing.onclick = (event) => this.onCheckin(this.#clicked(event, drawing.getScreenCTM()));
    byId("days").replaceChildren(drawing, axis(formatDate(trajectory[0].local), formatDate(trajectory.at(-1).local)));
    Object.assign(byId("cursor"), { min: this.#firstDay * DAY, max: (this.#firstDay + days) * DAY });
  }

  showGap(gap) {
    this.#chosenGap.setAttribute("d", gap ? this.#strokes(gap) : "");
  }

  showCheckin(checkin) {
    this.#chosenCheckin.setAttribute("d", this.#dot(checkin));
    this.#index = checkin.index;
    byId("cursor").value = checkin.local;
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

  #clicked({ clientX, clientY }, toScreen) {
    return this.#nearest((checkin) => {
      const { x, y } = this.#point(checkin).matrixTransform(toScreen);
      return Math.hypot(x - clientX, y - clientY);
    });
  }

  #nearest(distance) {
    return this.#trajectory.reduce((best, checkin) => (distance(checkin) < distance(best) ? checkin : best));
  }
}
