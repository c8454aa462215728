// The additive form's scorer, as in engine/additive/form.py, and the refusals of portable/scoring.py.
// A field that the model file leaves out has its default. A blank is NaN.
"use strict";
const $ = (selector) => document.querySelector(selector);
const model = JSON.parse($("#model").textContent);
const { form, inputs } = model;
const FIRST_FIELDS = 12, MOST_PARTS = 10, SAME_RISK = 1e-6;
const COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7"];
const TRANSFORMS = {
  none: (u) => u, asinh: Math.asinh, log: Math.log, log10: Math.log10, log2: Math.log2, sqrt: Math.sqrt,
  square: (u) => u * u, over: (u) => +(u > 0), from: (u) => +(u >= 0),
};
const sum = (values) => values.reduce((a, b) => a + b, 0);
const expit = (x) => 1 / (1 + Math.exp(-x));
const predictors = form.causes ? form.causes.flatMap((cause) => cause.predictors) : [form.predictor];
const termsOf = inputs.map((_, at) => predictors.flatMap((each) => each.terms ?? []).filter((term) => term.column === at));

function effect(term, x) {
  if (Number.isNaN(x)) return term.missing ?? NaN;
  if (term.levels) return term.levels[x] ?? 0;
  const z = TRANSFORMS[term.transform ?? "none"]((x - (term.centre ?? 0)) / (term.scale ?? 1));
  return (term.slope ?? 0) * z + sum((term.knots ?? []).map((knot, j) => term.cubics[j] * Math.max(z - knot, 0) ** 3));
}

const linear = (predictor, row) =>
  (predictor.intercept ?? 0) + sum((predictor.terms ?? []).map((term) => effect(term, row[term.column])));

// Each cause's cumulative incidence by a time.
function incidence(row, time) {
  const values = form.causes.map((cause) => cause.predictors.map((each) => linear(each, row)));
  const risks = form.causes.map(() => 0);
  let free = 1;
  form.times.forEach((end, at) => {
    const start = form.times[at - 1] ?? 0, part = Math.min(Math.max((time - start) / (end - start), 0), 1);
    const hazards = form.causes.map((cause, k) => part * cause.baseline[at] *
      Math.exp(Math.min(50, sum(cause.predictors.map((each, p) => values[k][p] * (each.by_interval?.[at] ?? 1))))));
    const total = sum(hazards);
    hazards.forEach((hazard, k) => { risks[k] += total === 0 ? 0 : free * -Math.expm1(-total) * hazard / total; });
    free *= Math.exp(-total);
  });
  return risks;
}

function risk(row) {
  if (form.causes) return incidence(row, form.horizon)[0];
  return (form.calibrations ?? []).reduce((p, { slope, offset, softening = 1e-12, floor = 0 }) =>
    floor + (1 - 2 * floor) * expit(offset + slope * Math.log((p + softening) / (1 - p + softening))),
  expit(linear(form.predictor, row)));
}

const short = (value) => String(+value.toPrecision(3));
// To two digits of the span, and at least one of its own: 0.9 to 21, 7.21 to 7.56, or 1995 to 2001.
function roughly(value, span) {
  const places = (each, digits) => (each ? digits - 1 - Math.floor(Math.log10(Math.abs(each))) : 0);
  return +value.toFixed(span ? Math.min(20, Math.max(0, places(value, 1), places(span, 2))) : 2);
}
const hundredths = (p) => (p < 0.01 ? "less than 1" : p > 0.99 ? "more than 99" : Math.floor((Math.round(p * 1000) + 5) / 10));
const outside = (x, [low, high] = []) => x < (low ?? -Infinity) || x > (high ?? Infinity);
const listed = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function makeField(input, at) {
  const parent = $(at < FIRST_FIELDS || inputs.length <= FIRST_FIELDS + 3 ? "#first" : "#rest");
  const title = input.unit && !input.units ? `${input.label} (${input.unit})` : input.label;
  add(parent, "label", { textContent: title, htmlFor: `input-${at}` });
  const entry = add(parent, "div", { className: "entry" });
  const box = add(entry, input.levels ? "select" : "input", { id: `input-${at}` });
  if (input.levels) {
    box.append(new Option("Not measured", ""), ...input.levels.map((level, code) => new Option(level, code)));
  } else {
    // A phone's decimal pad has no minus sign.
    const signed = (input.possible?.[0] ?? -1) < 0 && (input.usual?.[0] ?? -1) <= 0;
    Object.assign(box, { inputMode: signed ? "text" : "decimal", maxLength: 24, spellcheck: false });
  }
  const units = input.units && add(entry, "select", { ariaLabel: `Unit of ${input.label}` });
  units?.append(...input.units.map((unit) => new Option(unit.name)));
  return { input, at, box, units };
}

// The field's value in the model's unit, how to show it, and a fault that refuses it or a warning that does not.
function read({ input, at, box, units }) {
  const { factor = 1, offset = 0, name = input.unit ?? "" } = input.units?.[units.selectedIndex] ?? {};
  const ends = input.usual && [0, 2].map((end) => (input.usual[end] - offset) / factor);
  const usual = ends && [...new Set(ends.map((end) => roughly(end, ends[1] - ends[0])))].join(" to ");
  if (!input.levels) box.placeholder = usual ? `Usually ${usual}` : "";
  const text = box.value.trim().replace("−", "-"), blank = { value: NaN, shown: "not measured" };
  if (text === "" || (!input.levels && input.reading?.missing?.includes(text))) return blank;
  if (input.levels) return { value: +text, shown: input.levels[+text] };
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(text)) return { ...blank, fault: `${text} can be read in two ways. Type it without the comma.` };
  if (!/^-?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) return { ...blank, fault: `"${text}" is not a number.` };
  const typed = +text.replace(",", "."), shown = `${text} ${name}`.trim();
  const value = units?.selectedIndex ? +(typed * factor + offset).toFixed(9) : typed;
  if (outside(value, input.possible) || !termsOf[at].every((term) => Number.isFinite(effect(term, value)))) {
    return { ...blank, fault: `${shown} is not a possible value. Check it and its unit.` };
  }
  if (outside(value, input.plausible)) return { ...blank, warning: `${shown} is outside the study's plausible range, so it was not used.` };
  const [low, , high] = input.usual ?? [0, 0, 0];
  const far = low < high && outside(value, [low > 0 ? Math.max(2 * low - high, low / 3) : 2 * low - high, 2 * high - low]);
  return { value, shown, warning: far && `${shown} is far outside the usual ${usual}. Check it and its unit.` };
}

function update() {
  const entries = fields.map(read), row = entries.map((entry) => entry.value);
  const said = (kind) => entries.flatMap((entry, at) => (entry[kind] ? [`${inputs[at].label}: ${entry[kind]}`] : []));
  const blank = inputs.filter((_, at) => Number.isNaN(row[at]));
  const needed = blank.filter((input) => termsOf[inputs.indexOf(input)].some((term) => term.missing === undefined));
  const thin = blank.length === inputs.length || 1 - sum(blank.map((input) => input.influence ?? 0)) < (model.least_coverage ?? 0);
  const refusal = said("fault")[0] ?? (needed.length ? `It still needs ${listed(needed.map((input) => input.label))}.`
    : thin && "Start at the top. Leave out what was not measured.");
  const p = refusal ? NaN : risk(row), warnings = said("warning");
  if (!refusal && blank.length) warnings.push(`Not measured, so filled in as the study did: ${listed(blank.map((input) => input.label))}.`);
  fields.forEach(({ box }, at) => { box.ariaInvalid = String(Boolean(entries[at].fault || entries[at].warning)); });
  $("#risk").textContent = refusal ? "No risk yet" : `${p < 0.01 || p > 0.99 ? "" : "about "}${hundredths(p)} in 100`.replace(/^./, (letter) => letter.toUpperCase());
  $("#risk").dataset.risk = p;
  const cohort = model.event_rate ? `In its study: ${hundredths(model.event_rate)} in 100.` : `Risk of ${model.event}.`;
  $("#beside").textContent = refusal || said("warning")[0] || cohort + (blank.length ? ` ${blank.length} not measured.` : "");
  $("#warnings").replaceChildren();
  warnings.forEach((warning) => add($("#warnings"), "p", { textContent: warning }));
  $("#why").hidden = Boolean(refusal);
  $("#over-time").hidden = Boolean(refusal) || !(form.times?.length > 1);
  if (!refusal) showParts(row, entries);
  if (!$("#over-time").hidden) showCurves(row);
}

function showParts(row, entries) {
  const typical = inputs.map((input) => (input.levels ? input.shares?.indexOf(Math.max(...input.shares)) : input.usual?.[1]) ?? NaN);
  const compared = !typical.some(Number.isNaN);
  const logOdds = (values) => {
    const p = Math.min(Math.max(risk(values), 1e-12), 1 - 1e-12);
    return Math.log(p / (1 - p));
  };
  const base = compared && logOdds(typical);
  const parts = row.map((value, at) => (compared ? logOdds(typical.map((usual, j) => (j === at ? value : usual))) - base
    : sum(termsOf[at].map((term) => effect(term, value)))));
  const order = parts.map((_, at) => at).sort((a, b) => Math.abs(parts[b]) - Math.abs(parts[a]));
  $("#parts").replaceChildren();
  for (const at of order.filter((each, place) => place < MOST_PARTS || !Number.isNaN(row[each]))) {
    const line = $("#parts").insertRow(), part = parts[at];
    line.insertCell().textContent = `${inputs[at].label}: ${entries[at].shown}`;
    line.insertCell().textContent = compared ? `× ${Math.exp(part).toFixed(2)}` : part.toFixed(2);
    // With no typical patient to compare with, a long bar would pass for a cause of high risk.
    if (!compared) continue;
    const width = 100 * Math.abs(part) / Math.max(Math.abs(parts[order[0]]), 0.5);
    Object.assign(add(line.insertCell(), "div", { className: "bar" }).style, { width: `${width}%`, background: COLOURS[+(part < 0)] });
  }
  $("#meaning").textContent = compared ? "How each value multiplies the odds of a patient who is otherwise typical."
    : "What each value adds to the model's sum. A normal value can add much.";
}

function showCurves(row) {
  const last = form.times.at(-1), inYears = model.time_unit === "days" && last > 1000;
  const [per, unit] = inYears ? [365.25, "years"] : [1, model.time_unit];
  const roundStep = (reach) => [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(reach / 5))).find((step) => reach / step <= 6);
  const upTo = (reach, step) => Array.from({ length: Math.floor(reach / step + 1e-9) + 1 }, (_, at) => +(at * step).toPrecision(6));
  const times = [0, ...form.times], curves = times.map((time) => incidence(row, time));
  const top = Math.min(1, Math.max(0.02, ...curves.at(-1)) * 1.15), ticks = upTo(last / per, roundStep(last / per));
  const x = (time) => 38 + 292 * time / last, y = (p) => 155 - 145 * p / top, svg = $("svg");
  const draw = (tag, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    element.textContent = text;
  };
  svg.replaceChildren();
  for (const p of upTo(top, roundStep(top))) {
    draw("path", { d: `M38 ${y(p)}H330`, stroke: "#e3e9eb" });
    draw("text", { x: 33, y: y(p) + 4, "text-anchor": "end" }, `${short(100 * p)}%`);
  }
  ticks.forEach((tick) => draw("text", { x: x(tick * per), y: 171, "text-anchor": "middle" }, tick));
  draw("text", { x: 184, y: 187, "text-anchor": "middle" }, unit);
  $("#times").replaceChildren();
  const head = $("#times").insertRow();
  add(head, "th", { textContent: `By (${unit})` });
  form.causes.forEach((cause, k) => {
    const colour = COLOURS[k % COLOURS.length], points = times.map((time, at) => `${x(time)},${y(curves[at][k])}`).join(" ");
    draw("polyline", { points, fill: "none", stroke: colour, "stroke-width": k ? 2 : 3, "stroke-dasharray": k ? "6 3" : "none" });
    add(head, "th", { textContent: cause.name }).style.color = colour;
  });
  for (const tick of ticks.slice(1)) {
    const line = $("#times").insertRow();
    [tick, ...incidence(row, tick * per).map((p) => `${hundredths(p)} in 100`)].forEach((text) => { line.insertCell().textContent = text; });
  }
}

const fields = inputs.map(makeField);
if (model.checks?.length && model.checks.every((check) => Math.abs(risk(check.values.map((value) => value ?? NaN)) - check.risk) <= SAME_RISK)) {
  const folded = $("#rest").querySelectorAll("label").length;
  $("details").hidden = !folded;
  $("summary").textContent = `${folded} more, with less influence`;
  $("#checked").textContent = `On opening it gave the right risk for its ${model.checks.length} check cases.`;
  $("form").addEventListener("input", update);
  $("form").addEventListener("submit", (event) => event.preventDefault());
  // The units stay: the next patient's results come from the same laboratory.
  $("button").addEventListener("click", () => { fields.forEach(({ box }) => { box.value = ""; }); update(); scrollTo(0, 0); });
  addEventListener("pageshow", update);
  update();
  $("#unchecked").hidden = true;
  $("main").hidden = false;
}
