"use strict";

// The server judges and words everything; this only draws it. Text reaches the
// document through append and textContent alone, so names stay text.

const interval = 1000; // ms between looks
const timeout = 10000; // ms that a look may take
const byID = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  e.append(...children);
  return e;
}

function shape(tag, attributes) {
  const e = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) e.setAttribute(name, value);
  return e;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const key = (pool) => JSON.stringify([pool.Pool, pool.Sub]);

function name(pool) {
  return element("span", "name", pool.Sub ? `${pool.Pool} › ${pool.Sub}` : pool.Pool);
}

function badge(state) {
  const e = element("span", "state", state);
  e.dataset.state = state;
  return e;
}

// runs returns the unbroken stretches of a chart as lists of [x, y], each from
// 0 to 100, over the last span seconds. A value holds since the one before: a
// slope between two would draw traffic that never happened. Where nobody was
// watching there is no value, and so a gap.
function runs(times, chart, span) {
  const all = [[]];
  const x = (i) => Math.max(100 + (100 * times[i]) / span, 0).toFixed(2);
  chart.Values.forEach((value, i) => {
    if (value === null) return all.push([]);
    const y = (100 - (100 * value) / chart.Max).toFixed(2);
    all.at(-1).push([x(Math.max(i - 1, 0)), y], [x(i), y]);
  });
  return all.filter((run) => run.length > 0);
}

function figure(times, chart, span) {
  const svg = shape("svg", {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${chart.Title} over the last ${span} s, from 0 to ${chart.Top}`,
  });
  for (const run of runs(times, chart, span)) {
    const line = `M${run[0]}L${run.join("L")}`;
    svg.append(
      shape("path", { class: "area", d: `${line}V100H${run[0][0]}Z` }),
      shape("path", { class: "line", d: line }),
    );
  }
  return element("figure", "",
    element("figcaption", "", element("span", "title", chart.Title), element("b", "", chart.Now)),
    element("div", "scale y", element("span", "", chart.Top), element("span", "", "0")),
    svg,
    element("div", "scale x", element("span", "", `${span} s ago`), element("span", "", "now")));
}

function panel(pool, span) {
  const e = element("section", "panel",
    element("h3", "", name(pool), badge(pool.State), element("span", "kind", pool.Sub ? "sub-pool" : pool.Kind)),
    element("p", "facts", ...pool.Facts.map((fact) => element("span", "", fact))),
    element("div", "charts", ...pool.Charts.map((chart) => figure(pool.Times, chart, span))),
    ...(pool.Notes ?? []).map((note) => element("p", "note", note)));
  e.style.setProperty("--depth", Math.min(pool.Depth, 4));
  return e;
}

function finding(f) {
  return element("li", "", badge(f.State), name(f), element("span", "text", f.Text), element("span", "advice", f.Advice));
}

// clock returns a time of day, with its date unless that is the view's.
function clock(time, view) {
  const t = new Date(time);
  return t.toDateString() === new Date(view.Time).toDateString() ? t.toLocaleTimeString() : t.toLocaleString();
}

function incident(i, view) {
  const start = clock(i.Start, view);
  let when = i.Noticed ? `Began at some time between ${start} and ${clock(i.Noticed, view)}.` : `Since ${start}.`;
  if (i.End && i.Unwatched) when = `At some time between ${start} and ${clock(i.End, view)}.`;
  else if (i.End && clock(i.End, view) === start) when = `At ${start}.`;
  else if (i.End) when = `From ${start} to ${clock(i.End, view)}.`;
  const cost = i.Cost ? ` Cost: ${i.Cost}.` : "";
  return element("li", "", badge(i.State), name(i), element("span", "text", when + cost), element("span", "advice", i.Text));
}

function verdict({ Findings, Incidents, Page, Watched }) {
  const pools = Page.Panels.length + Page.Omitted;
  const troubled = new Set(Findings.map(key)).size;
  if (pools === 0) return "No pools yet: add some with Registry.Add.";
  if (troubled > 0) return `${troubled} of ${count(pools, "pool")} ${troubled === 1 ? "needs" : "need"} attention`;
  const early = Watched < Page.Patience;
  if (early && Incidents.length > 0) return `Too early to say if all is well now, after ${count(Incidents.length, "incident")}`;
  if (early) return `Nothing refused or failed in ${count(pools, "pool")}; other findings take ${Page.Patience} s or more`;
  if (Incidents.length > 0) return `Nothing wrong now, after ${count(Incidents.length, "incident")}`;
  return `Nothing wrong seen in ${count(pools, "pool")}`;
}

// held reports whether the reader is selecting text in e, or has selected some.
function held(e) {
  const selection = getSelection();
  return e.matches(":active") || (!selection.isCollapsed && selection.getRangeAt(0).intersectsNode(e));
}

// fill makes the children of parent show items. A child that is held stays as
// it is, where it is, so that its text can be copied.
function fill(parent, items, keyOf, show) {
  const kept = new Map();
  for (const e of [...parent.children]) {
    if (held(e)) kept.set(e.dataset.key, e);
    else e.remove();
  }
  let next = parent.firstChild;
  for (const item of items) {
    const k = keyOf(item);
    if (kept.has(k)) {
      next = kept.get(k).nextSibling;
      kept.delete(k);
    } else {
      const e = show(item);
      e.dataset.key = k;
      parent.insertBefore(e, next);
    }
  }
}

function draw(view) {
  const { Findings, Page, Watched } = view;
  const oldest = Math.max(1, ...Page.Panels.map((pool) => -pool.Times[0]));
  const span = Math.min(Page.Window, 30 * Math.ceil(oldest / 30));
  const time = new Date(view.Time).toLocaleTimeString();
  byID("status").textContent = `At ${time}, after ${Math.round(Watched)} s of watching`;
  const words = verdict(view);
  if (byID("verdict").textContent !== words) byID("verdict").textContent = words; // announce only changes
  fill(byID("findings"), Findings.slice(0, Page.Panels.length * 3), (f) => key(f) + f.State, finding);
  byID("past").hidden = view.Incidents.length === 0;
  fill(byID("incidents"), view.Incidents.slice(0, Page.Panels.length + 20), (i) => key(i) + i.Start, (i) => incident(i, view));
  fill(byID("panels"), Page.Panels, key, (pool) => panel(pool, span));
  byID("omitted").hidden = Page.Omitted === 0;
  byID("omitted").textContent = `Not shown: ${count(Page.Omitted, "more pool")}, none in a graver state. The JSON has them all.`;
}

let paused = false;
byID("pause").onclick = (event) => {
  paused = !paused;
  event.target.textContent = paused ? "Resume" : "Pause";
};

async function look() {
  try {
    const url = new URL(location.origin + location.pathname + location.search);
    url.searchParams.set("format", "json");
    const response = await fetch(url, { signal: AbortSignal.timeout(timeout) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const view = await response.json();
    if (!paused) draw(view);
    byID("error").hidden = true;
  } catch (error) {
    byID("error").textContent = `The program is not answering (${error.message}). This is what it last said; still trying.`;
    byID("error").hidden = false;
  }
}

(async () => {
  for (;;) {
    if (!paused && !document.hidden) await look();
    await new Promise((resolve) => setTimeout(resolve, interval));
  }
})();
