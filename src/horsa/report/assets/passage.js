// Words in their passages. page/passages.py writes the data; basics.js has the helpers.
"use strict";

const NO_VALUE = "#dde1e7";
const CLIPPED = 0.02; // of the words at each end of the scale, or a few would use up its colours

/** Return a function from a word to the texts before and after it, within its passage. */
function contextsOf({ contexts }) {
  const spans = unpack(contexts.spans, Int32Array);
  return (item) => {
    const [start, own, stop] = spans.subarray(3 * item, 3 * item + 3);
    return [
      [...contexts.words.slice(start, own), ""].join(" "),
      ["", ...contexts.words.slice(own + 1, stop)].join(" "),
    ];
  };
}

/** One passage at a time, with each word coloured by its own value. */
function passageView({ items, points, values, targets, colors, onPick }) {
  const { parts, texts } = items;
  const analysed = new Set(points);
  const state = { part: null, item: null, agreement: null };
  const wordsOf = ({ start, size }) => range(size).map((place) => start + place);

  /** A stronger colour always stands for what should slow reading. */
  function shade() {
    const { value } = document.querySelector("[name=shade]:checked");
    if (value === "agreement") return { ...state.agreement, palette: [...colors.words].reverse() };
    const { axis, ends } = targets[value];
    return { label: axis, ends, of: values[value], palette: colors.words };
  }

  function paint() {
    const { label, ends, of, palette } = shade();
    const sorted = Float32Array.from(of).filter(Number.isFinite).sort();
    const cut = Math.floor(CLIPPED * sorted.length);
    const [low, high] = [sorted[cut], sorted.at(-1 - cut)];
    wordsOf(state.part).forEach((item, place) => {
      const share = Math.max(0, Math.min(1, (of[item] - low) / (high - low || 1)));
      const word = byId("passage").children[place];
      word.style.backgroundColor = palette[Math.round(share * (palette.length - 1))] ?? NO_VALUE;
      word.title = `${label}: ${written(of[item])}`;
    });
    showColorBar(byId("passage-bar"), palette, [written(low), "", written(high), ...ends]);
    byId("passage-caption").textContent = `The colour is each word's own ${label}.`;
  }

  function show(part) {
    state.part = part;
    byId("part").selectedIndex = parts.indexOf(part);
    const word = (item) => {
      const className = analysed.has(item) ? "" : "left-out";
      return element(
        "span",
        { className, onclick: onSingleClick(() => onPick(item)) },
        texts[item],
      );
    };
    byId("passage").replaceChildren(...wordsOf(part).flatMap((item) => [word(item), " "]));
    paint();
  }

  byId("part").onchange = ({ target }) => {
    onPick(parts[target.selectedIndex].start);
    reveal(byId("reading"));
  };
  byId("shades").onchange = ({ target: { value } }) => {
    address.remember({ at: "reading", shade: targets[value]?.name ?? null });
    paint();
  };
  byId("passage").onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = state.item + (byId("passage").matches(":dir(rtl)") ? -step : step);
    if (next >= 0 && next < items.count) onPick(next);
  };

  return {
    setShade(name) {
      const shades = [...document.getElementsByName("shade")];
      (shades.find(({ value }) => targets[value]?.name === name) ?? shades[0]).checked = true;
    },
    setAgreement(of, label) {
      state.agreement = { of, label, ends: ["layers disagree", "layers agree"] };
      if (state.part) paint();
    },
    select(item) {
      state.item = item;
      // A word that is carried only as another's lag comes just before that one's part.
      const part = parts.find(({ start, size }) => item < start + size);
      if (part !== state.part) show(part);
      wordsOf(part).forEach((one, place) => {
        byId("passage").children[place].ariaCurrent = String(one === item);
      });
      // Only the passage's own box moves, and never the page.
      const box = byId("passage");
      const { offsetTop = 0, offsetHeight = 0 } = box.children[item - part.start] ?? {};
      const below = offsetTop - box.scrollTop;
      if (below < 0 || below + offsetHeight > box.clientHeight) {
        box.scrollTop += below - box.clientHeight / 2;
      }
    },
  };
}
