// Every node is built here. Strings become text nodes, so an id can never be read as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const text = (className, ...children) => html("span", { class: className }, ...children);

// <bdi> keeps a right-to-left id from reordering the words around it.
const idText = (id) => html("bdi", { class: "id", title: id }, id);

const figure = (label, value, title = "") => html("div", { title }, html("dt", {}, label), html("dd", {}, value));

function meter(share, label) {
  const node = text("meter", label);
  node.style.setProperty("--share", share);
  return node;
}

// A drawing that stretches to its box. The styles keep its strokes from stretching with it.
function plot(width, height, label, ...marks) {
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  return svg("svg", { ...frame, class: "plot", role: "img", "aria-label": label }, ...marks);
}

const axis = (...labels) => html("div", { class: "axis" }, labels.map((label) => html("span", {}, label)));

const linkTo = (place) => `#${new URLSearchParams(place)}`;
