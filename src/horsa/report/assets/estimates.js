// Estimates with their intervals, a line each. page/estimates.py writes the data.
"use strict";

const LINE_HEIGHT = 52;
const NUMBER_WIDTH = 68;
const NARROW = 470; // below this, a line's label goes above its marks and not beside them

/** Say in words what a chart draws, for screen readers. */
function describeEstimates({ lines, series, digits }) {
  const describe = (one, index) => {
    if (!one) return [];
    const ends =
      one.low === null ? "" : ` (${signed(one.low, digits)} to ${signed(one.high, digits)})`;
    return `${series[index]} ${signed(one.value, digits)}${ends}${one.significant ? ", significant" : ""}`;
  };
  return lines
    .map(
      ({ label, detail, estimates }) =>
        `${label} ${detail}: ${estimates.flatMap(describe).join("; ")}.`,
    )
    .join(" ");
}

function estimatesChart(figure, spec, colors) {
  const { lines, series, digits } = spec;
  const canvas = figure.querySelector("canvas");
  const palette =
    series.length > 1 || series[0] === "raw" ? [colors.raw, colors.controlled] : [INK];
  const lineHeight = lines.some((line) => line.detail) ? LINE_HEIGHT : 38;
  figure.querySelector(".title").textContent = spec.title;
  figure.querySelector("figcaption p").textContent = spec.note;
  canvas.ariaLabel = describeEstimates(spec);
  canvas.parentNode.style.height = `${lines.length * lineHeight + 90}px`;

  const isNarrow = (chart) => chart.width < NARROW;
  const datasets = series.map((label, index) => {
    const data = lines.flatMap(({ estimates }, line) => {
      const y = line + 0.3 * (index - (series.length - 1) / 2);
      return estimates[index] ? { x: estimates[index].value, y, line, ...estimates[index] } : [];
    });
    return {
      label,
      data,
      borderColor: palette[index],
      backgroundColor: data.map((one) => (one.significant === false ? "white" : palette[index])),
      // A cross makes no claim, where the others say that a test passed or failed.
      pointStyle: data.map((one) =>
        one.significant === null ? "crossRot" : ["circle", "rect"][index],
      ),
    };
  });
  const ends = datasets.flatMap(({ data }) =>
    data.flatMap((one) => [0, one.x, one.low ?? 0, one.high ?? 0]),
  );
  const margin = 0.05 * (Math.max(...ends) - Math.min(...ends) || 1);

  const annotations = {
    id: "annotations",
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea: area, scales } = chart;
      const write = (text, x, y, color, font, width, align = "left") => {
        Object.assign(ctx, { fillStyle: color, textAlign: align, textBaseline: "middle" });
        ctx.font = `${font} ${Chart.defaults.font.family}`;
        let shown = text;
        while (shown.length > 2 && ctx.measureText(shown).width > 1.25 * width) {
          shown = `${shown.slice(0, -2)}…`;
        }
        ctx.fillText(shown, x, y, width);
      };
      ctx.save();
      lines.forEach(({ label, detail }, line) => {
        const y = scales.y.getPixelForValue(line);
        if (isNarrow(chart)) {
          const text = detail ? `${label} · ${detail}` : label;
          write(text, 2, scales.y.getPixelForValue(line - 0.44), INK, "12px", chart.width - 4);
          return;
        }
        write(label, 2, y - (detail ? 8 : 0), INK, "13px", area.left - 12);
        write(detail, 2, y + 8, Chart.defaults.color, "11px", area.left - 12);
      });
      datasets.forEach(({ label, data, borderColor: color }, index) => {
        const right = chart.width - 2 - NUMBER_WIDTH * (series.length - 1 - index);
        // "G1-G2 at lag 1" takes two lines.
        label
          .split(/ at (?=lag \d+$)/)
          .reverse()
          .forEach((part, above) => {
            write(part, right, 22 - 13 * above, color, "bold 11px", NUMBER_WIDTH - 4, "right");
          });
        for (const one of data) {
          const font = one.significant ? "bold 13px" : "13px";
          write(
            signed(one.x, digits),
            right,
            scales.y.getPixelForValue(one.line),
            color,
            font,
            NUMBER_WIDTH,
            "right",
          );
          if (one.low === null) continue;
          const [from, to] = [one.low, one.high].map((end) => scales.x.getPixelForValue(end));
          ctx.fillRect(from, scales.y.getPixelForValue(one.y) - 1, to - from, 2);
        }
      });
      ctx.restore();
    },
  };
  return new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    options: {
      layout: {
        padding: ({ chart }) => ({
          left: isNarrow(chart) ? 4 : Math.min(210, 0.34 * chart.width),
          right: NUMBER_WIDTH * series.length,
          top: 30,
        }),
      },
      elements: { point: { radius: 4.5, hoverRadius: 6, borderWidth: 1.6 } },
      scales: {
        x: {
          min: Math.min(...ends) - margin,
          max: Math.max(...ends) + margin,
          title: { display: true, color: INK, text: spec.axis },
          ticks: { maxTicksLimit: 8, includeBounds: false, maxRotation: 0 },
          grid: { color: ({ tick }) => (tick?.value === 0 ? "#8b95a3" : "#eceef2") },
        },
        y: { display: false, reverse: true, min: -0.65, max: lines.length - 0.5 },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: () => "",
            footer: ([{ chart }]) => wrapped(spec.axis, chart),
            label: ({ raw, chart }) =>
              wrapped(describeEstimates({ ...spec, lines: [lines[raw.line]] }), chart),
          },
        },
      },
    },
    plugins: [annotations],
  });
}
