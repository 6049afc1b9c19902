// Evals: what each variant of a team costs, against how often it is right.

import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, sum, usd } from "../lib/format.js";
import { oneAtATime, Resource } from "../lib/live.js";
import { href, query, withQuery } from "../lib/router.js";
import { badge, empty, fields, loaded, pageHeader, percent, sentence, table, when } from "../parts/ui.js";

const POLL_MS = 3000;
const CASES = 50;
/** Room to the right of the dearest variant. */
const MARGIN = 1.15;

/** @typedef {Schemas["Eval"]} Eval */
/** @typedef {Schemas["EvalVariant"]} Variant */

/** @param {number} rate */
const share = (rate) => `${Math.round(100 * rate)}%`;
/** @param {Eval} evaluation */
const titleOf = ({ variants }) => variants.map(({ name }) => name).join(" against ");
/** @param {Eval} evaluation */
const trialsToGo = ({ variants }) => sum(variants.map(({ unfinished }) => unfinished));
/** What a trial cost, passed or not. @param {Variant} variant */
const costOf = ({ cost_per_pass_micro_usd: perPass, passed, trials, consumed_micro_usd: spent }) => (perPass == null ? spent : perPass * passed) / trials;

/**
 * @param {Eval} evaluation
 * @returns {import("../parts/state.js").State}
 */
function standing(evaluation) {
  const { variants } = evaluation;
  const best = variants.find((variant) => variant.best);
  if (trialsToGo(evaluation) > 0) return { label: `${count(trialsToGo(evaluation), "trial")} to go`, tone: "warn" };
  if (!best?.passed) return { label: "None passed", tone: "bad" };
  if (variants.length === 1) return { label: `${share(best.pass_rate)} passed`, tone: "idle" };
  return variants.some((variant) => variant.within_noise) ? { label: "No clear winner", tone: "idle" } : { label: "A clear winner", tone: "good" };
}

/** @type {PageStart} */
export function evalsPage(signal) {
  const pageAfter = oneAtATime(signal, (life, after) => new Resource(life, () => get(url`/v1/evals?limit=20&after=${after}`, life), POLL_MS));
  return () => [pageHeader({ title: "Evals" }), h("div.page.flush", null, loaded(pageAfter(query("after")), list))];
}

/** @param {Page<Eval>} page */
function list({ data, next_cursor }) {
  if (data.length === 0) {
    return empty("No evals yet", ["An eval runs several agents or teams on the same cases, to show which is better or cheaper. Start one with ", h("code", null, "cadre eval"), "."]);
  }
  return [
    table(data, [
      { name: "Variants", class: "main", cell: (row) => [h("a.row-link", { href: href("evals", row.id) }, titleOf(row)), h("span.muted.aside", null, row.source)] },
      { name: "Result", cell: (row) => badge(standing(row)) },
      { name: "Cases", class: "wide number", cell: (row) => row.cases },
      { name: "Spent", class: "wide number", cell: (row) => usd(sum(row.variants.map((variant) => variant.consumed_micro_usd))) },
      { name: "Started", class: "wide number muted", cell: (row) => when(row.created_at) },
    ], (row) => row.id),
    h("div.pager", null, query("after") && h("a.button", { href: withQuery({ after: "" }) }, "Newest"), next_cursor && h("a.button", { href: withQuery({ after: next_cursor }) }, "Older")),
  ];
}

/** @type {PageStart} */
export function evalPage(signal, id) {
  /** @type {Resource<Eval>} */
  const evaluation = new Resource(signal, () => get(url`/v1/evals/${id}`, signal), POLL_MS);
  return () => [
    pageHeader({ title: evaluation.value ? titleOf(evaluation.value) : "Eval", within: "Evals", beside: evaluation.value && badge(standing(evaluation.value)) }),
    h("div.page", null, loaded(evaluation, (value) => h("div.spend", null, plot(value), results(value), caseLists(value)))),
  ];
}

/** @param {number} i */
const marker = (i) => h("span.marker", null, i + 1);

/** @param {Eval} evaluation */
function plot({ variants, cases, repeat }) {
  const tried = variants.filter(({ trials }) => trials > 0);
  const most = MARGIN * Math.max(1, ...tried.map(costOf));
  return h("section.chart", { "aria-label": "Cost against quality" },
    h("h2", null, "Cost against quality"),
    h("p.muted", null, `${count(cases, "case")}${repeat > 1 ? `, each tried ${repeat} times` : ""}. Higher passes more often, and further left costs less for a case. A line is the 95% interval.`),
    h("div.plot.scatter", { "aria-hidden": "true" }, // the table below has the same figures
      h("div.ticks", null, [1, 0.5, 0].map((rate) => h("span", null, share(rate)))),
      h("div.days", null, tried.map((variant) => h("div.point", { class: variant.best && "best", style: { left: percent(costOf(variant), most) } },
        h("i", { style: { bottom: percent(variant.pass_rate_low, 1), height: percent(variant.pass_rate_high - variant.pass_rate_low, 1) } }),
        h("b", { style: { bottom: percent(variant.pass_rate, 1) } }, marker(variants.indexOf(variant)))))),
      h("div.dates", null, [0, most / 2, most].map((cost) => h("span", null, usd(Math.round(cost)))))));
}

/** @param {Eval} evaluation */
function results({ variants }) {
  /** @param {Variant} variant */
  const against = ({ trials, best, passed, within_noise, wins, losses }) =>
    (trials === 0 ? "Not begun" : best ? (passed ? "Highest" : "None passed") : [within_noise ? "Within noise" : wins > losses ? "Better case by case" : "Worse", h("small", null, `: ${wins} won, ${losses} lost`)]);
  return h("section.chart", { "aria-label": "Variants" }, h("ol.variants", null, variants.map((variant, i) => h("li", { class: variant.best && "best" },
    h("h2", null, marker(i), variant.run_id ? h("a", { href: href("runs", variant.run_id) }, variant.name) : variant.name),
    h("dl.stats.small", null, [
      ["Passed", variant.trials ? [share(variant.pass_rate), h("small", null, ` ${share(variant.pass_rate_low)} to ${share(variant.pass_rate_high)}`)] : "–"],
      ["Trials", [`${variant.passed} of ${variant.trials}`, variant.unfinished > 0 && h("small", null, `, ${variant.unfinished} to go`),
        variant.unreadable > 0 && h("small", null, `, ${variant.unreadable} unreadable`)]],
      ["Cost of a pass", variant.cost_per_pass_micro_usd == null ? "–" : usd(variant.cost_per_pass_micro_usd)],
      ["Median time", duration(variant.median_ms)],
      variants.length > 1 ? ["Against the best", against(variant)] : [],
    ].map(([name, value]) => name && h("div.stat", null, h("dt", null, name), h("dd", null, value))))))));
}

/** @param {Eval} evaluation */
function caseLists({ variants, differences, failures }) {
  return [
    caseList(variants, differences, "Where they differ", `They differ on ${count(differences.length, "case")}`),
    caseList(variants, failures, "Failed cases", `${count(failures.length, differences.length > 0 ? "other case" : "case")} failed`),
  ];
}

/**
 * @param {Variant[]} variants
 * @param {Eval["differences"]} cases
 * @param {string} label
 * @param {string} title
 */
function caseList(variants, cases, label, title) {
  const limit = Number(query("cases")) || CASES;
  return cases.length > 0 && h("section.chart", { "aria-label": label },
    h("h2", null, title),
    cases.slice(0, limit).map(({ index, item, input, expected, results: outcomes }) => h("details.case", { key: index },
      h("summary", null, /^\d+$/.test(item) ? `Case ${item}` : item,
        outcomes.map(({ passed, trials }, i) => h("span.mark", { class: passed === trials && trials > 0 ? "good" : "bad" }, `${variants[i].name} ${passed}/${trials}`))),
      input != null && [h("h3", null, "Input"), fields(input)],
      expected != null && [h("h3", null, "Expected"), fields(expected)],
      outcomes.map(({ why, session_id, trials }, i) => h("p.why", null,
        session_id ? h("a", { href: href("runs", session_id) }, variants[i].name) : variants[i].name, ": ", why ? sentence(why) : trials > 0 ? "Passed." : "Not tried yet.")))),
    cases.length > limit && h("div.pager", null, h("a.button", { href: withQuery({ cases: String(limit + CASES) }) }, "Show more")));
}
