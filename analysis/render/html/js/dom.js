// Building the page. Whatever is not a node becomes text, so a trace cannot supply markup.
/* global printable */
/* exported element, fill, fillSection, table, facts, swatch, meter, linkButton, withCode,
   identityLine */

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : printable(child)));
}

// element("p.note.wide", "some text", anotherElement, [more], skippedIfFalsy)
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  nodes(children).forEach((child) => node.append(child));
  return node;
}

function fill(id, ...children) {
  document.getElementById(id).replaceChildren(...nodes(children));
}

// A section is hidden until it has something to show.
function fillSection(id, ...children) {
  fill(id, children);
  const body = document.getElementById(id);
  body.closest("section").hidden = !body.hasChildNodes();
}

// Each column is [heading, cell(row)], with a class as a third item where it has one.
function table(columns, rows) {
  const cell = (tag, kind, content) => element(kind ? `${tag}.${kind}` : tag, content);
  const head = element("tr", columns.map(([heading, , kind]) => cell("th", kind, heading)));
  const body = rows.map((row) =>
    element("tr", columns.map(([, content, kind]) => cell("td", kind, content(row)))));
  return element("div.table", element("table", element("thead", head), element("tbody", body)));
}

// Values by name; names without a value are left out.
function facts(values) {
  const item = ([name, value]) => element("div", element("dt", name), element("dd", value));
  return element("dl.facts", Object.entries(values).filter(([, value]) => value).map(item));
}

// `colour` names a custom property of the style sheet.
function swatch(colour) {
  const node = element("span.swatch");
  node.style.background = `var(--${colour})`;
  return node;
}

// A bar on a scale from 0 to 1.
function meter(from, width, colour) {
  const bar = element("div");
  bar.style.marginLeft = `${from * 100}%`;
  bar.style.width = `${Math.min(1 - from, width) * 100}%`;
  bar.style.background = `var(--${colour})`;
  return element("div.meter", bar);
}

// A sentence quotes commands in backticks.
function withCode(text) {
  return text.split("`").map((part, i) => (i % 2 ? element("code", part) : part));
}

// A server's labels, ranks and GPUs, where any are known.
function identityLine(text) {
  return text && element("p.identity", text);
}

function linkButton(label, action) {
  const button = element("button.link", label);
  button.addEventListener("click", action);
  return button;
}
