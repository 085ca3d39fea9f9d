// What all the page's scripts use. Users' strings reach the document as text nodes only.
"use strict";

const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);

function unpack(text, Type = Float32Array) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Type(bytes.buffer);
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Replace a list's children. The focus stays at its place in the list. */
function refill(list, children) {
  const buttons = () => [...list.querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement);
  list.replaceChildren(...children);
  if (place >= 0) (buttons()[place] ?? buttons().at(-1))?.focus({ preventScroll: true });
}

/** Scroll no further than it takes to show each in turn, and last the keyboard's place. */
function reveal(...nodes) {
  const focused = document.querySelectorAll(":focus-visible:not([tabindex='-1'])");
  for (const node of [...nodes, ...focused]) {
    const { top, bottom } = node.getBoundingClientRect();
    // What sticks to an edge is in view already, though within the page's scroll padding.
    const sticks = getComputedStyle(node).position === "sticky";
    if (!sticks || top < 0 || bottom > innerHeight + 1) node.scrollIntoView({ block: "nearest" });
  }
}

/** The sign is that of the rounded value, so there is no −0.00. */
function signed(value, digits = 2) {
  if (!Number.isFinite(value)) return "n/a";
  const size = Math.abs(value).toFixed(digits);
  return (value < 0 && Number(size) ? "−" : "+") + size;
}

/** Write a measurement to three digits, or as a whole number if it has more. */
function written(value) {
  if (!Number.isFinite(value)) return "n/a";
  const rounded = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
  return (rounded + 0).toLocaleString("en", { maximumFractionDigits: 20 }).replace("-", "−");
}

/** A double click's second half would land on whatever its first half put under the pointer. */
const onSingleClick = (act) => (event) => event.detail > 1 || act(event);
