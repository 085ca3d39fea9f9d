// What the page does when its reader chooses a target, a pair or an item.
// page/data.py writes the data.
"use strict";

const LISTED = 5;
const FOUND_AT_ONCE = 50;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Split the items at the quartiles of their length, so that the scatter plot shows it. */
function lengthGroups(items, lengths, noun, palette) {
  if (!lengths.length) return [{ label: "items", color: palette[0], members: items }];
  const sorted = Float32Array.from(items, (item) => lengths[item]).sort();
  const tops = [
    ...new Set(
      palette.map(
        (_, index) => sorted[Math.ceil(((index + 1) * sorted.length) / palette.length) - 1],
      ),
    ),
  ];
  return tops.filter(Number.isFinite).map((top, index) => {
    const bottom = sorted.find((length) => index === 0 || length > tops[index - 1]);
    return {
      label: `${bottom < top ? `${bottom}–` : ""}${top} ${noun}${top === 1 ? "" : "s"}`,
      color: palette[index],
      members: items.filter((one) => lengths[one] >= bottom && lengths[one] <= top),
    };
  });
}

/** One line on a pair's raw ρ (no prefix) or its controlled ρ ("partial_"). */
function inference(title, statistics, prefix, pair, alpha) {
  const value = (key) => statistics[prefix + key][pair];
  const parts = [];
  if (Number.isFinite(value("ci_low"))) {
    parts.push(`CI ${signed(value("ci_low"))} to ${signed(value("ci_high"))}`);
  }
  for (const [key, name] of [
    ["p_bonferroni", "Bonferroni"],
    ["p_maxstat", "max-statistic"],
  ]) {
    const p = value(key);
    if (Number.isFinite(p))
      parts.push(`${name} p ${p < 0.001 ? "< 0.001" : `= ${p.toPrecision(p < 0.1 ? 3 : 2)}`}`);
  }
  if (Number.isFinite(value("p_maxstat"))) {
    parts.push(`${value("passes") ? "" : "not "}significant at ${alpha}`);
  }
  const rho = element("strong", {}, `${title} ρ = ${signed(value("rho"))}`);
  return element("p", {}, rho, parts.length ? ` (${parts.join("; ")})` : "");
}

function showExplorer(data) {
  const { targets, pairs, layers, items, colors, comparison, firstTarget, unit, alpha } = data;
  const { count, ids, texts, levels, lowest, neighborsEach } = items;
  const packedAgreement = unpack(items.agreement, Uint16Array);
  const neighbors = unpack(items.neighbors, Int32Array);
  const points = Array.from(unpack(items.points, Int32Array));
  const values = items.values.map((packed) => unpack(packed));
  const lengths = unpack(items.lengths);
  const residuals = residualsOf(items.regressions);
  const byTargetAndLag = targets.map((target) =>
    target.statistics.map((atLag) =>
      Object.fromEntries(Object.entries(atLag).map(([key, packed]) => [key, unpack(packed)])),
    ),
  );
  const isWord = unit === "word";
  const lengthUnit = isWord ? "letter" : "word";
  const around = isWord ? contextsOf(items) : null;
  // A pair has a cell on each side of the diagonal: those at 2 × pair and the next.
  const cells = pairs.names.flatMap((_, pair) => [
    { x: pairs.a[pair], y: pairs.b[pair], pair },
    { x: pairs.b[pair], y: pairs.a[pair], pair },
  ]);
  // `picked` is the reader's own choice of item, which outlasts a change of pair.
  const state = {
    target: firstTarget,
    lag: 0,
    controlled: false,
    cell: null,
    picked: null,
    agreement: [],
    least: 0,
  };
  const prefix = () => (state.controlled ? "partial_" : "");
  const atLag = () => (state.lag ? ` at lag ${state.lag}` : "");
  const rhoName = () => (state.controlled ? "Partial ρ" : "Raw ρ");
  const statistics = () => byTargetAndLag[state.target][state.lag];
  const rhoOf = ({ pair }) => statistics()[`${prefix()}rho`][pair];

  const heatmap = gridChart(byId("heatmap"), {
    layers,
    cells,
    colors,
    describe: (cell) => `${pairs.names[cell.pair]}: ${rhoName()} = ${signed(rhoOf(cell))}`,
    onPick: (cell) => choose({ cell }),
  });
  const scatter = scatterChart(byId("scatter"), {
    groups: lengthGroups(points, lengths, lengthUnit, colors.lengths),
    describe,
    onPick: chooseItem,
  });
  const passage = isWord
    ? passageView({ items, points, values, targets, colors, onPick: chooseItem })
    : null;

  const measured = (target, item) => `${targets[target].axis}: ${written(values[target][item])}`;
  const agreementName = () => `agreement of ${pairs.names[state.cell.pair]} (${comparison})`;

  /** A line for an item's agreement, and one for the values that it was paired with. */
  function pairing(item, valuesOf) {
    const agreement = `${agreementName()}: ${signed(state.agreement[item])}`;
    const read = item + state.lag;
    const isPoint = points.includes(read);
    if (!state.lag) return [agreement, valuesOf(item) + (isPoint ? "" : " · not in the plot")];
    const later = `${state.lag} word${state.lag > 1 ? "s" : ""} later`;
    return [
      `“${texts[item]}” has ${agreement}`,
      isPoint
        ? `“${texts[read]}”, read ${later}, has ${valuesOf(read)}`
        : `Not paired: the plot has no word read ${later}.`,
    ];
  }

  function describe(item) {
    const text = isWord ? around(item).join(`[${texts[item]}]`) : texts[item];
    return [`${ids[item]}: ${text}`, ...pairing(item, (read) => measured(state.target, read))];
  }

  /** The nodes of a sentence, or of a word between the words around it. */
  function textOf(item) {
    if (!isWord) return [texts[item]];
    const [before, after] = around(item).map((text) =>
      element("span", { className: "context" }, text),
    );
    return [before, element("strong", {}, texts[item]), after];
  }

  function drawHeatmap() {
    const { axis, controls, limits, sign } = targets[state.target];
    state.controlled &&= controls.length > 0;
    const [raw, controlled] = document.getElementsByName("form");
    (state.controlled ? controlled : raw).checked = true;
    controlled.disabled = !controls.length;
    document.getElementsByName("target")[state.target].checked = true;
    if (byId("lags")) document.getElementsByName("lag")[state.lag].checked = true;
    const limit = limits[Number(state.controlled)];
    const largest = cells.reduce((most, cell) => Math.max(most, Math.abs(rhoOf(cell)) || 0), 0);
    const strongest = cells.filter((cell) => Math.abs(rhoOf(cell)) === largest).slice(0, 2);
    const significant = cells.filter(({ pair }) => statistics()[`${prefix()}passes`][pair]);
    heatmap.paint(rhoOf, limit, { strongest, significant });
    const ends = [sign, sign.replace("lower agreement", "higher agreement")];
    showColorBar(byId("heatmap-bar"), colors.diverging, [...aroundZero(limit), ...ends]);
    const tested = statistics()[`${prefix()}p_maxstat`].filter(Number.isFinite).length;
    byId("heatmap-title").textContent = `${rhoName()} of agreement${atLag()} with ${axis}`;
    byId("heatmap-caption").textContent = [
      "The square marks the chosen pair.",
      strongest.length && `The ring marks the strongest, ${pairs.names[strongest[0].pair]}.`,
      tested &&
        `Dots mark max-statistic p < ${alpha}: ${significant.length / 2} of ${tested} pairs.`,
      state.controlled && `Controlled for ${controls.join(", ")}.`,
      state.controlled && limit < limits[0] && `The raw scale is wider: ±${limits[0]}.`,
      data.circular.length &&
        `Pairs with ${data.circular.join(", ")} hold reading times: circular.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  function drawPair() {
    const { cell } = state;
    const { pair } = cell;
    const packed = packedAgreement.subarray(pair * count, (pair + 1) * count);
    const agreement = Array.from(packed, (level) =>
      level > levels ? NaN : lowest + ((1 - lowest) * level) / levels,
    );
    const ranked = points
      .map((read) => read - state.lag)
      .filter((item) => Number.isFinite(agreement[item]))
      .sort((one, other) => agreement[one] - agreement[other]);
    Object.assign(state, { agreement, least: ranked[0] ?? 0 });
    const listed = Math.min(LISTED, Math.ceil(ranked.length / 2));
    const entry = (item) =>
      listEntry(item, signed(agreement[item]), written(values[state.target][item + state.lag]));
    for (const note of document.querySelectorAll(".list-note")) {
      const of = state.lag ? ` of the word ${state.lag} later` : "";
      note.textContent = `Left: ${agreementName()}. Right: ${targets[state.target].axis}${of}.`;
    }
    refill(byId("least"), ranked.slice(0, listed).map(entry));
    refill(byId("most"), ranked.reverse().slice(0, listed).map(entry));
    byId("pair").selectedIndex = pair;
    heatmap.select(cell);
    passage?.setAgreement(agreement, agreementName());
  }

  function drawScatter() {
    const { pair } = state.cell;
    const [target, found] = [targets[state.target], statistics()];
    const agreement = points.map((read) => state.agreement[read - state.lag]);
    const byItem = (ofPoints) => {
      const whole = new Float64Array(count).fill(NaN);
      points.forEach((read, point) => (whole[read] = ofPoints[point]));
      return whole;
    };
    const name = `agreement of ${pairs.names[pair]}${atLag()}`;
    if (state.controlled) {
      // Where the controls leave nothing to correlate, the residuals are rounding error.
      const isDefined = Number.isFinite(found.partial_rho[pair]);
      const [x, y] = isDefined ? residuals(state.target, agreement).map(byItem) : [[], []];
      const titles = [name, target.label].map((text) => [text, "(residual, in percentile points)"]);
      scatter.plot(x, y, state.lag, ...titles);
    } else {
      const title = `${name} (${comparison})`;
      scatter.plot(byItem(agreement), values[state.target], state.lag, title, target.axis);
    }
    byId("scatter-title").textContent =
      `${pairs.names[pair]}${atLag()} and ${target.label}${state.controlled ? ", controlled" : ""}`;
    const size = found[`${prefix()}n`][pair].toLocaleString("en");
    const shown = state.controlled
      ? `The points are ranks, less what the controls predict${byId("sampled") ? " in this sample" : ""}.`
      : "The points are raw values.";
    byId("pair-statistics").replaceChildren(
      inference("Raw", found, "", pair, alpha),
      target.controls.length ? inference("Controlled", found, "partial_", pair, alpha) : "",
      element(
        "p",
        {},
        `${size} ${unit}s`,
        lengths.length ? `; ρ with ${unit} length ${signed(found.rho_length[pair])}` : "",
        `. ${shown} The intervals hold for all pairs at once.`,
      ),
    );
  }

  function listEntry(item, lead, tag, shared = false) {
    const parts = [
      element("span", { className: "lead" }, lead),
      element("span", { className: "text", dir: "auto" }, ...textOf(item)),
      element("span", { className: "tag" }, tag),
    ];
    const className = shared ? "sentence shared" : "sentence";
    // In a sampled page, a neighbour from outside the sample has no neighbours of its own.
    const row =
      item < count
        ? element(
            "button",
            {
              className,
              type: "button",
              value: item,
              onclick: onSingleClick(() => pickItem(item)),
            },
            ...parts,
          )
        : element("div", { className }, ...parts);
    return element("li", {}, row);
  }

  function chooseItem(item) {
    state.picked = item;
    drawNeighbors();
    remember("chosen");
  }

  function pickItem(item) {
    chooseItem(item);
    byId("picked").focus({ preventScroll: true });
    reveal(byId("neighbors-a"), byId("chosen"));
  }

  function drawNeighbors() {
    const item = state.picked ?? state.least;
    const sides = { a: pairs.a[state.cell.pair], b: pairs.b[state.cell.pair] };
    const nearest = (layer) => {
      const start = (layer * count + item) * neighborsEach;
      return Array.from(neighbors.subarray(start, start + neighborsEach)).filter((one) => one >= 0);
    };
    const shared = nearest(sides.a).filter((one) => nearest(sides.b).includes(one));
    for (const [side, layer] of Object.entries(sides)) {
      byId(`layer-${side}`).textContent = `Nearest in ${layers[layer]}`;
      const items = nearest(layer).map((one, rank) =>
        listEntry(one, rank + 1, shared.includes(one) ? "both" : "", shared.includes(one)),
      );
      refill(byId(`neighbors-${side}`), items);
    }
    byId("chosen").classList.toggle("own", state.picked !== null);
    byId("picked").replaceChildren(...textOf(item));
    const shown = range(targets.length).filter(
      (one) => targets[one].isMain || one === state.target,
    );
    const valuesOf = (read) =>
      [
        ...shown.map((target) => measured(target, read)),
        ...Array.from(lengths.slice(read, read + 1), (n) => `${n} ${lengthUnit}${n === 1 ? "" : "s"}`),
      ].join(" · ");
    byId("picked-values").textContent = pairing(item, valuesOf).join("\n");
    byId("picked-note").textContent =
      `${unit[0].toUpperCase()}${unit.slice(1)} ${ids[item]}: ` +
      `the layers share ${shared.length} of its ${nearest(sides.a).length} nearest neighbours.`;
    for (const button of document.querySelectorAll("button.sentence")) {
      button.ariaCurrent = String(Number(button.value) === item);
    }
    scatter.select(item);
    passage?.select(item);
  }

  /** Move to the nearest pair in an arrow's direction, over the diagonal and any gaps. */
  function moveBy([right, up]) {
    const { x, y } = state.cell;
    const ahead = (cell) => (cell.x - x) * right + (cell.y - y) * up;
    const inLine = cells.filter((cell) => (right ? cell.y === y : cell.x === x) && ahead(cell) > 0);
    if (inLine.length) choose({ cell: inLine.sort((one, other) => ahead(one) - ahead(other))[0] });
  }

  /** A word is sought as the last of so many words. */
  function searchedText(item, words) {
    if (!isWord || words === 1) return texts[item];
    return [
      ...around(item)[0]
        .trim()
        .split(" ")
        .slice(1 - words),
      texts[item],
    ].join(" ");
  }

  function search(most = FOUND_AT_ONCE) {
    const query = byId("search").value.trim();
    const { found, partial } = findItems(query, query ? count : 0, ids, searchedText);
    const entries = found.slice(0, most).map((one) => listEntry(one, ids[one], ""));
    if (found.length > most) {
      const more = { type: "button", className: "link", onclick: () => search(2 * most) };
      entries.push(element("li", {}, element("button", more, "Show more")));
    }
    refill(byId("found"), entries);
    if (most === FOUND_AT_ONCE) byId("found").scrollTop = 0;
    const where = byId("sampled") ? " in this page's sample" : "";
    const how = partial && found.length ? ", as part of a word" : "";
    byId("found-count").textContent = query && `Found ${found.length}${where}${how}.`;
  }

  function draw() {
    drawHeatmap();
    drawPair();
    drawScatter();
    drawNeighbors();
  }

  function remember(at) {
    address.remember({
      at,
      target: targets[state.target].name,
      form: state.controlled ? "controlled" : "raw",
      pair: pairs.names[state.cell.pair],
      lag: data.lags > 1 ? state.lag : null,
      item: ids[state.picked] ?? null,
    });
  }

  function choose(changes) {
    Object.assign(state, changes);
    draw();
    remember(changes.cell ? "plot" : "heatmap");
  }

  byId("targets").onchange = ({ target }) => choose({ target: Number(target.value) });
  byId("lags")?.addEventListener("change", ({ target }) => choose({ lag: Number(target.value) }));
  byId("forms").onchange = ({ target }) => choose({ controlled: target.value === "controlled" });
  byId("pair").onchange = ({ target }) => choose({ cell: cells[2 * target.selectedIndex] });
  byId("search").oninput = () => {
    search();
    address.remember({ at: "finder", find: byId("search").value });
  };
  byId("heatmap").onkeydown = (event) => {
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveBy(ARROWS[event.key]);
  };

  address.watch((choices) => {
    const names = targets.map(({ name }) => name);
    const target = placeOf(choices.get("target"), names, firstTarget);
    const { strongest, strongestLag } = targets[target];
    Object.assign(state, {
      target,
      controlled: choices.get("form") === "controlled",
      lag: placeOf(choices.get("lag"), range(data.lags).map(String), strongestLag),
      cell: cells[2 * placeOf(choices.get("pair"), pairs.names, strongest)],
      picked: placeOf(choices.get("item"), ids.slice(0, count), null),
    });
    passage?.setShade(choices.get("shade"));
    byId("search").value = choices.get("find") ?? "";
    search();
    draw();
  });
}
