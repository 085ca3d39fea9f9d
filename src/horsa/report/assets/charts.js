// The page's grids, scatter plot and bars, on Chart.js. They draw on canvases, so text stays text.
"use strict";

const INK = "#1c2430";
const LONGEST_TICK = 16;

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en";
Chart.defaults.color = "#556070";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.tooltip.displayColors = false;
Chart.defaults.plugins.legend.labels.usePointStyle = true;
Chart.defaults.plugins.legend.labels.boxHeight = 7;

// A canvas is transparent, which would leave a copied image, or forced dark colours, unreadable.
Chart.register({
  id: "paper",
  beforeDraw({ ctx, width, height }) {
    ctx.fillStyle = "white";
    ctx.fillRect(0, 0, width, height);
  },
});

/** Break text into lines for a tooltip, which does not wrap by itself. */
function wrapped(text, chart) {
  const width = Math.max(20, Math.min(60, Math.floor(chart.width / 9)));
  const lines = text.match(new RegExp(`.{1,${width}}(?:\\s|$)|.{1,${width}}`, "gsu")) ?? [];
  const kept = lines.slice(0, 8).map((line) => line.trim());
  return lines.length > kept.length ? [...kept, "…"] : kept;
}

/** `labels` are its three numbers, then what its low end and its high end mean. */
function showColorBar(bar, palette, labels) {
  bar.palette = palette; // for a saved figure
  bar.querySelector(".ramp").style.background = `linear-gradient(to right, ${palette})`;
  bar.querySelectorAll("span, small").forEach((tick, index) => (tick.textContent = labels[index]));
}

const aroundZero = (limit) => [signed(-limit, 1), "0", signed(limit, 1)];

/** A layer × layer grid. `cells` are {x, y}, counted from the bottom left. */
function gridChart(canvas, { layers, cells, colors, describe, onPick }) {
  const shortened = (name) =>
    name.length > LONGEST_TICK ? `${name.slice(0, LONGEST_TICK - 5)}…${name.slice(-4)}` : name;
  const axis = () => ({
    type: "linear",
    min: -0.5,
    max: layers.length - 0.5,
    offset: false,
    reverse: false,
    grid: { display: false },
    border: { display: false },
    afterBuildTicks: (scale) => (scale.ticks = layers.map((_, value) => ({ value }))),
    ticks: {
      callback: (value) => shortened(layers[value]),
      font: { size: 11 },
      padding: 0,
      autoSkipPadding: 1,
    },
  });
  let selected = null;
  const frame = {
    id: "frame",
    beforeDatasetsDraw({ ctx, chartArea: area }) {
      ctx.fillStyle = colors.missing;
      ctx.fillRect(area.left, area.top, area.width, area.height);
    },
    afterDatasetsDraw({ ctx, chartArea: area, scales, marks }) {
      const size = area.width / layers.length;
      for (const [cells, radius, fill] of [
        [marks?.strongest ?? [], Math.min(10, 0.36 * size), false],
        [marks?.significant ?? [], Math.min(3, 0.13 * size), true],
      ]) {
        for (const { x, y } of cells) {
          ctx.beginPath();
          ctx.arc(
            scales.x.getPixelForValue(x),
            scales.y.getPixelForValue(y),
            radius,
            0,
            2 * Math.PI,
          );
          Object.assign(ctx, { strokeStyle: "white", fillStyle: INK, lineWidth: fill ? 1.5 : 3.5 });
          ctx.stroke();
          Object.assign(ctx, { strokeStyle: INK, lineWidth: 1.5 });
          fill ? ctx.fill() : ctx.stroke();
        }
      }
      if (!selected) return;
      const [x, y] = [
        scales.x.getPixelForValue(selected.x - 0.5),
        scales.y.getPixelForValue(selected.y + 0.5),
      ];
      // Two colours, so that the outline shows on both dark and light cells.
      for (const [color, width] of [
        ["white", 5],
        [INK, 2],
      ]) {
        Object.assign(ctx, { strokeStyle: color, lineWidth: width });
        ctx.strokeRect(x, y, area.width / layers.length, area.height / layers.length);
      }
    },
  };
  // Half a pixel of overlap hides the seams between cells.
  const side =
    (key) =>
    ({ chart }) =>
      (chart.chartArea?.[key] ?? 0) / layers.length + 0.5;
  const chart = new Chart(canvas, {
    type: "matrix",
    data: {
      datasets: [{ data: cells, width: side("width"), height: side("height"), borderWidth: 0 }],
    },
    options: {
      layout: { padding: 3 },
      scales: { x: axis(), y: axis() },
      onClick: ({ native }, [hit]) => hit && native.detail < 2 && onPick?.(cells[hit.index]),
      plugins: {
        legend: { display: false },
        tooltip: { callbacks: { title: () => "", label: ({ raw }) => describe(raw) } },
      },
    },
    plugins: [frame],
  });
  return {
    /** `marks` has the `significant` and the `strongest` cells. */
    paint(valueOf, limit, marks) {
      chart.marks = marks;
      const last = colors.diverging.length - 1;
      chart.data.datasets[0].backgroundColor = cells.map((cell) => {
        const share = Math.max(0, Math.min(1, (valueOf(cell) / limit + 1) / 2));
        return colors.diverging[Math.round(share * last)] ?? colors.missing;
      });
      chart.update();
    },
    select(cell) {
      selected = cell;
      chart.draw();
    },
  };
}

/**
 * One point an item. `groups` are {label, color, members}, the members being items.
 * `plot` takes both values by the item read. At a lag, a point's `item` is the earlier one.
 */
function scatterChart(canvas, { groups, describe, onPick }) {
  const count = groups.reduce((sum, group) => sum + group.members.length, 0);
  const radius = Math.max(1.8, Math.min(4.5, 60 / Math.sqrt(count)));
  const axis = () => ({
    title: { display: true, color: INK },
    grid: { color: "#eceef2" },
    grace: "2%",
  });
  let selected = null;
  const ring = {
    id: "ring",
    afterDatasetsDraw({ ctx, scales }) {
      if (!selected) return;
      Object.assign(ctx, { strokeStyle: "#d55e00", lineWidth: 2.5 });
      ctx.beginPath();
      ctx.arc(
        scales.x.getPixelForValue(selected.x),
        scales.y.getPixelForValue(selected.y),
        8,
        0,
        2 * Math.PI,
      );
      ctx.stroke();
    },
  };
  const chart = new Chart(canvas, {
    type: "scatter",
    data: {
      datasets: groups.map(({ label, color }) => ({
        label,
        data: [],
        backgroundColor: `${color}bb`,
      })),
    },
    options: {
      elements: { point: { radius, borderWidth: 0, hitRadius: 4, hoverRadius: radius + 2 } },
      scales: { x: axis(), y: axis() },
      onClick: ({ native }, [hit]) =>
        hit && native.detail < 2 && onPick(chart.data.datasets[hit.datasetIndex].data[hit.index].item),
      interaction: { mode: "nearest", intersect: true },
      plugins: {
        tooltip: {
          filter: (_, index) => index < 3, // copies of a sentence can share one point
          callbacks: {
            title: () => "",
            label: ({ raw }) => describe(raw.item).flatMap((text) => wrapped(text, chart)),
          },
        },
      },
    },
    plugins: [ring],
  });
  return {
    plot(x, y, lag, xTitle, yTitle) {
      selected = null;
      groups.forEach(({ members }, index) => {
        chart.data.datasets[index].data = members
          .map((read) => ({ x: x[read], y: y[read], item: read - lag }))
          .filter((point) => Number.isFinite(point.x + point.y));
      });
      chart.options.scales.x.title.text = xTitle;
      chart.options.scales.y.title.text = yTitle;
      chart.update();
    },
    select(item) {
      selected = chart.data.datasets.flatMap((set) => set.data).find((one) => one.item === item);
      chart.draw();
    },
  };
}

/** Bars of mean ρ, raw and controlled, for rows of anova_groups. */
function groupsChart(canvas, colors) {
  let rows = [];
  const prefixes = ["", "partial_"];
  const whiskers = {
    id: "whiskers",
    afterDatasetsDraw(chart) {
      Object.assign(chart.ctx, { strokeStyle: INK, lineWidth: 1.2 });
      for (const meta of chart.getSortedVisibleDatasetMetas()) {
        meta.data.forEach((bar, index) => {
          const [mean, sd] = ["mean", "sd"].map((key) => rows[index][prefixes[meta.index] + key]);
          if (sd === null) return;
          const [from, to] = [mean - sd, mean + sd].map((value) =>
            chart.scales.y.getPixelForValue(value),
          );
          chart.ctx.strokeRect(bar.x, from, 0, to - from);
        });
      }
    },
  };
  const label = ({ dataIndex, datasetIndex, dataset }) => {
    const [mean, sd] = ["mean", "sd"].map((key) => rows[dataIndex][prefixes[datasetIndex] + key]);
    return `${dataset.label}: mean ρ ${signed(mean)}, SD ${sd?.toFixed(2) ?? "n/a"}`;
  };
  const chart = new Chart(canvas, {
    type: "bar",
    data: {
      datasets: ["raw", "controlled"].map((name) => ({
        label: name,
        data: [],
        backgroundColor: colors[name],
      })),
    },
    options: {
      scales: {
        x: { grid: { display: false }, ticks: { autoSkip: false } },
        y: { title: { display: true, color: INK, text: "mean ± SD of ρ with agreement" } },
      },
      plugins: { tooltip: { callbacks: { label } } },
    },
    plugins: [whiskers],
  });
  return (groups) => {
    rows = groups;
    chart.data.labels = rows.map((row) => [
      `${row.model} ${row.group}`,
      `${row.n_pairs} pair${row.n_pairs === 1 ? "" : "s"}`,
    ]);
    prefixes.forEach(
      (prefix, index) =>
        (chart.data.datasets[index].data = rows.map((row) => row[`${prefix}mean`])),
    );
    const reaches = rows.flatMap((row) =>
      prefixes.map((key) => Math.abs(row[`${key}mean`]) + row[`${key}sd`]),
    );
    const limit = Math.ceil(Math.max(0.1, ...reaches) * 10) / 10;
    Object.assign(chart.options.scales.y, { min: -limit, max: limit });
    chart.update();
  };
}
