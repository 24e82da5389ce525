// One user, kept in step across the panel, the map and the timeline.

class UserView {
  #user = null;
  #gap = null;
  #timeline = new Timeline((checkin) => this.#showCheckin(checkin));
  #actions = {
    home: () => this.map.fitHome(this.#user.home),
    venue: (venue) => this.map.highlight(venue),
    checkin: (checkin) => this.#showCheckin(checkin),
    ranking: (gap, ranking) => this.#showRanking(gap, ranking),
    open: (gap) => this.onGap({ user: this.#user.id, ...(gap && { gap: gap.to.time, venue: gap.to.venue.id }) }),
  };

  constructor(map, onGap) {
    this.map = map;
    this.onGap = onGap;
  }

  show(user, gap) {
    if (gap) byId("show-gaps").checked = true;
    this.#draw(user, gap);
    this.#fitMap();
    byId("user-parts").scrollTop = byId("gaps").querySelector(".open")?.offsetTop ?? 0;
  }

  // Newer data on the same user. The map stays where it is.
  update(user, gap) {
    const hadFocus = byId("gaps").contains(document.activeElement);
    this.#draw(user, gap);
    if (hadFocus) (byId("gaps").querySelector(".open > button") ?? byId("show-gaps")).focus({ preventScroll: true });
  }

  // Opens a gap from the panel, or closes the open one.
  toggle(user, gap) {
    const end = (gap ?? this.#gap)?.to.time;
    this.#draw(user, gap);
    this.#fitMap();
    const item = user.gaps.toReversed().findIndex((one) => (gap ? one === gap : one.to.time === end));
    byId("gaps").children[item]?.firstChild.focus();
  }

  showMissing(id, explanation) {
    this.#frame(id, explanation, null);
  }

  hide() {
    this.#frame(null, "", null);
  }

  #frame(id, summary, user) {
    this.#user = user;
    this.map.clearUser();
    byId("user").hidden = id === null;
    byId("hint").hidden = id !== null;
    for (const part of ["user-body", "timeline", "legend"]) byId(part).hidden = !user;
    byId("user-id").replaceChildren(idText(id ?? ""));
    byId("user-summary").textContent = summary;
  }

  #draw(user, gap) {
    this.#frame(user.id, userSummary(user), user);
    this.map.showUser(user, this.#actions.checkin);
    this.#timeline.show(user);
    byId("home").replaceChildren(...homePart(user, this.#actions));
    byId("exposure").replaceChildren(...exposurePart(user, this.#actions));
    this.#open(gap);
  }

  #open(gap) {
    this.#gap = gap;
    byId("gaps").replaceChildren(...gapsPart(this.#user, gap, this.#actions));
    this.map.showGap(gap, gap?.venues);
    this.#timeline.showGap(gap);
    this.#timeline.showCheckin(gap?.from ?? this.#user.trajectory.at(-1));
  }

  #fitMap() {
    if (this.#gap) this.map.fitGap(this.#gap, this.#gap.venues);
    else this.map.fitUser(this.#user);
  }

  #showRanking(gap, ranking) {
    this.map.showGap(gap, ranking);
    this.map.fitGap(gap, ranking);
  }

  #showCheckin(checkin) {
    this.map.highlight(checkin.venue, this.#user.trajectory.slice(0, checkin.index + 1));
    this.#timeline.showCheckin(checkin);
  }
}
