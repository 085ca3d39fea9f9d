// The reader's choices, kept after the # of the address, so that Back, a reload and a shared link
// show the same view. They are names and ids, which stay valid when the report is written again.
"use strict";

// Where an address without `at` leads, by the first of these choices that it has.
const SHOWN_AT = {
  item: "chosen",
  find: "finder",
  pair: "plot",
  target: "heatmap",
  lag: "heatmap",
  form: "heatmap",
  shade: "reading",
  groups: "groups",
  checks: "checks",
};

const address = (() => {
  const views = [];
  let choices = new URLSearchParams();
  let keyHeld = false;

  // Browsers refuse hundreds of changes to the address in a row, as a held arrow key would make.
  const write = () => keyHeld || history.replaceState(history.state, "", `#${choices}`);

  /** Take the view and the focus to where a new address leads. */
  function arrive() {
    if (history.state) return; // after Back or a reload, the browser knows where the reader was
    history.replaceState("visited", "");
    const at = choices.get("at") ?? SHOWN_AT[Object.keys(SHOWN_AT).find((key) => choices.has(key))];
    const place = byId(at);
    if (!place) return;
    if (place.tabIndex < 0) place.tabIndex = -1;
    place.focus({ preventScroll: true });
    place.closest("section")?.scrollIntoView();
    reveal(place);
  }

  function read() {
    const hash = location.hash.slice(1);
    if (byId(hash)) {
      choices.set("at", hash); // a plain link to a section keeps the other choices
      write();
    } else {
      choices = new URLSearchParams(hash);
    }
    for (const show of views) show(choices);
  }

  function follow(event) {
    const link = event.target.closest("a[href^='#at=']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const merged = new URLSearchParams(choices);
    new URLSearchParams(link.hash.slice(1)).forEach((value, key) => merged.set(key, value));
    history.pushState(null, "", `#${merged}`);
    read();
    arrive();
  }

  return {
    /** `show` is given the choices now and whenever the address changes. */
    watch: (show) => views.push(show),
    /** `changes.at` is the id of what the choice changed, which is brought into view. */
    remember(changes) {
      for (const [key, value] of Object.entries(changes)) {
        if (value === null || value === "") choices.delete(key);
        else choices.set(key, value);
      }
      write();
      reveal(byId(changes.at));
    },
    start() {
      read();
      addEventListener("load", arrive); // by when the pictures have their heights
      addEventListener("hashchange", () => (read(), arrive()));
      addEventListener("click", follow);
      addEventListener("keydown", (event) => (keyHeld = event.repeat), true);
      addEventListener("keyup", () => keyHeld && ((keyHeld = false), write()));
    },
  };
})();

/** Return the place of the entry that the address names, or `otherwise`. */
function placeOf(name, names, otherwise) {
  return names.includes(name) ? names.indexOf(name) : otherwise;
}
