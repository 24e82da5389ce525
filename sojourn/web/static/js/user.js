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
    open: (gap) => this.#toggle(gap),
  };

  constructor(map) {
    this.map = map;
  }

  // `gapEnd` is the closing time of the gap to open, if any.
  show(user, gapEnd) {
    if (gapEnd) byId("show-gaps").checked = true;
    this.#draw(user, gapEnd);
    this.#fitMap();
    byId("user-parts").scrollTop = byId("gaps").querySelector(".open")?.offsetTop ?? 0;
  }

  // Newer data on the same user. The map stays where it is.
  update(user) {
    const hadFocus = byId("gaps").contains(document.activeElement);
    this.#draw(user, this.#gap?.to.time);
    if (hadFocus) (byId("gaps").querySelector(".open > button") ?? byId("show-gaps")).focus({ preventScroll: true });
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

  #draw(user, gapEnd) {
    this.#frame(user.id, userSummary(user), user);
    this.map.showUser(user, this.#actions.checkin);
    this.#timeline.show(user);
    byId("home").replaceChildren(...homePart(user, this.#actions));
    byId("exposure").replaceChildren(...exposurePart(user, this.#actions));
    this.#open(user.gaps.find((gap) => gap.to.time === gapEnd));
  }

  #open(gap) {
    this.#gap = gap;
    byId("gaps").replaceChildren(...gapsPart(this.#user, gap, this.#actions));
    this.map.showGap(gap, gap?.venues);
    this.#timeline.showGap(gap);
    this.#timeline.showCheckin(gap?.from ?? this.#user.trajectory.at(-1));
  }

  #toggle(gap) {
    const item = this.#user.gaps.toReversed().indexOf(gap ?? this.#gap);
    this.#open(gap);
    this.#fitMap();
    byId("gaps").children[item].firstChild.focus();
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
