// A figure as a PNG file that stands alone: on white, with its title, colour bar and caption.
"use strict";

const SAVED_SCALE = 3;
const SAVED_MARGIN = 16;
const LEAST_SAVED_WIDTH = 420;

/** Break text into lines that fit a width in the context's font. */
function linesOf(context, text, width) {
  const lines = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && context.measureText(longer).width <= width)
      lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** Draw a figure from the top down, and return its height. */
function drawFigure(context, figure, chart, width, source) {
  let top = SAVED_MARGIN;
  const write = (text, size, weight = "") => {
    const font = `${weight} ${size}px ${Chart.defaults.font.family}`;
    Object.assign(context, { font, fillStyle: INK, textAlign: "left", textBaseline: "top" });
    for (const line of linesOf(context, text, width)) {
      context.fillText(line, SAVED_MARGIN, top, width);
      top += 1.4 * size;
    }
  };
  const centre = SAVED_MARGIN + width / 2;
  write(figure.querySelector(".title").textContent, 15, "bold");
  write(source, 12);
  context.drawImage(chart.canvas, centre - chart.width / 2, top + 4, chart.width, chart.height);
  top += chart.height + 12;
  const bar = figure.querySelector(".color-bar");
  if (bar) {
    const half = 190;
    const ramp = context.createLinearGradient(centre - half, 0, centre + half, 0);
    bar.palette.forEach((color, at) => ramp.addColorStop(at / (bar.palette.length - 1), color));
    context.fillStyle = ramp;
    context.fillRect(centre - half, top, 2 * half, 10);
    Object.assign(context, { fillStyle: INK, textAlign: "center" });
    bar.querySelectorAll("span").forEach((tick, at) => {
      context.fillText(tick.textContent, centre + (at - 1) * half, top + 14);
    });
    bar.querySelectorAll("small").forEach((end, at) => {
      context.textAlign = at ? "right" : "left";
      context.fillText(end.textContent, centre + (at ? half : -half), top + 30, half - 6);
    });
    top += 52;
  }
  for (const part of figure.querySelectorAll("figcaption p")) write(part.textContent, 11);
  write(figure.dataset.key ?? "", 11);
  return top + SAVED_MARGIN;
}

function saveFigure(figure, source) {
  const chart = Chart.getChart(figure.querySelector("canvas"));
  const drawAt = (ratio) => {
    chart.options.devicePixelRatio = ratio;
    chart.resize();
  };
  chart.tooltip?.setActiveElements([], {});
  drawAt(SAVED_SCALE);
  const width = Math.max(chart.width, LEAST_SAVED_WIDTH);
  const canvas = element("canvas", {});
  const context = canvas.getContext("2d");
  const height = drawFigure(context, figure, chart, width, source); // only to measure
  canvas.width = SAVED_SCALE * (width + 2 * SAVED_MARGIN);
  canvas.height = SAVED_SCALE * height;
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(SAVED_SCALE, SAVED_SCALE);
  drawFigure(context, figure, chart, width, source);
  drawAt(devicePixelRatio);
  const words = spaced(figure.querySelector(".title").textContent).trim().slice(0, 80);
  const download = `${words.replaceAll(" ", "-") || "figure"}.png`;
  element("a", { download, href: canvas.toDataURL() }).click();
}
