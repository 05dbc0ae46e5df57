// The ensemble's members, the error map that they were picked from, and the choice of λ.
import { download, get, post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, decimalsOf, exact, fixed, number, percent, withUnit } from "../lib/format.js";
import { colour, dots, legend, line, plot } from "../lib/plot.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import { action, askWhy } from "./forms.js";
import { badge, columns, failure, later, panel } from "./layout.js";
import { versionAddress, versionPath } from "./model.js";
import { column, numeric, table } from "./tables.js";

const GUIDES = [0, 0.25, 0.5, 0.75, 1];
const SHADES = ["#2c3e50", "#7f94aa", "#b4c1cf", "#d5dde5", "#eef1f4"];

const errorOf = (version) => (row) =>
  version.labels ? number(row.rmse) : fixed(row.rmse, decimalsOf(version) + 2);
const namesOf = (members) => members.map((member) => member.name).join(", ");

const signatureOf = ({ members }) =>
  JSON.stringify(members.map(({ name, weight, rmse }) => [name, weight, rmse]));
const isEnsembleOf = (version, candidate) => signatureOf(version) === signatureOf(candidate);

export function membersPanel(version) {
  const { members, details } = version;
  const list = table(
    "Members",
    [
      column("Member", (member) => member.name),
      numeric("Weight", (member) => percent(member.weight, 1)),
      numeric("RMSE", errorOf(version)),
    ],
    members,
  );
  list.classList.add("tall");
  // With one penalty, the map would only repeat the list.
  if (!(details.error_map?.penalties.length > 1))
    return panel("Members", { note: "The estimate is their weighted sum." }, list);
  return panel(
    "Error map and members",
    {
      note: `The ${details.error_map.held_out} RMSE of each kernel (KP) and penalty (RP). The estimate is the members' weighted sum.`,
    },
    h("div.columns.uneven", errorMap(version), list),
  );
}

function errorMap({ details, members, unit }) {
  const { kernels, penalties, rmse } = details.error_map;
  const errors = rmse.flat().filter((value) => value > 0);
  // A few hopeless corners must not take up the whole scale.
  const least = Math.min(...errors);
  const most = Math.max(Math.min(Math.max(...errors), 4 * least), 1.001 * least);
  const chosen = members.flatMap(({ details }) =>
    (details.penalties ?? []).map((penalty) => [penalties.indexOf(penalty), details.row]),
  );
  const marks = chosen.filter(([x, y]) => x >= 0 && y != null);
  const map = {
    type: "heatmap",
    z: rmse.map((row) => row.map((value) => (value > 0 ? Math.log(value) : null))),
    hover: rmse.map((row, at) =>
      row.map((value, place) => [
        kernels[at],
        `RP ${exact(penalties[place], 4)}`,
        `RMSE ${withUnit(number(value, 4), unit)}`,
      ]),
    ),
    zmin: Math.log(least),
    zmax: Math.log(most),
    colorscale: SHADES.map((shade, at) => [at / (SHADES.length - 1), shade]),
    xgap: 1,
    ygap: 1,
    showscale: false,
  };
  const rings = {
    x: marks.map(([x]) => x),
    y: marks.map(([, y]) => y),
    ...dots("ink", { color: "#fff", size: 8, line: { color: "#1b242e", width: 1.5 } }),
  };
  const axis = { showgrid: false, showline: false, ticks: "", fixedrange: true };
  const chart = plot("The error of each kernel and penalty", {
    height: Math.max(300, 90 + 15 * kernels.length),
  }).draw([map, rings], {
    x: {
      ...axis,
      title: details.preset === "paper" ? "Penalty, RP" : "RP, as a multiple of the evidence's choice",
      labels: penalties.map((penalty) => exact(penalty, 3)),
      tickangle: penalties.length > 8 ? -45 : 0,
    },
    y: { ...axis, labels: kernels, tickfont: { size: 11 } },
  });
  const scale = h("i.swatch.scale", { style: { background: `linear-gradient(to right, ${SHADES})` } });
  const key = legend(["ring", "In this version's ensemble"]);
  key.append(
    h("li", `RMSE ${number(least)}`, scale, number(most) + (most < Math.max(...errors) ? " or more" : "")),
  );
  return h("div.stack", chart, key);
}

export function lambdaPanel(version) {
  const { name } = version;
  const path = `${versionPath(name, version.version)}/lambda-metrics`;
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: version.lambda,
    "aria-label": "λ",
  });
  const value = h("output");
  const verdict = h("p", { role: "status" });
  const list = h("div");
  const chart = plot("ξ against the size of the ensemble", { height: 300 });
  let shown, twin;

  const content = later(async () => {
    const [{ items: siblings }, own, ...guides] = await Promise.all([
      get(url`/models/${name}/versions`, { limit: 25 }),
      ...[undefined, ...GUIDES].map((lambda) => get(path, { lambda })),
    ]);
    const ownPlace = own.rows.findIndex((row) => row.selected);
    const show = (scored) => {
      shown = scored;
      const winner = scored.rows.find((row) => row.selected);
      const isOwn = winner === scored.rows[ownPlace];
      twin = isOwn ? version : siblings.find((each) => isEnsembleOf(each, winner));
      fill(value, `λ = ${fixed(scored.lambda, 2)}`);
      fill(
        verdict,
        h("strong", `The ensemble of ${count(winner.size, "member")} wins. `),
        isOwn
          ? "It is this version's own."
          : twin
            ? `Version ${twin.version} has it already.`
            : "It differs from this version's.",
      );
      fill(list, candidates(version, scored.rows, scored.rows[ownPlace]));
      drawCurves(chart, scored, guides);
    };
    let isAsking = false;
    slider.oninput = async () => {
      if (isAsking) return;
      isAsking = true;
      try {
        while (slider.valueAsNumber !== shown.lambda) show(await get(path, { lambda: slider.value }));
      } catch (error) {
        slider.value = shown.lambda;
        fill(list, failure(error));
      }
      isAsking = false;
    };
    show(own);
    const ask = () =>
      askWhy({
        submit: twin ? "Save all the same" : "Save",
        title: "Save this λ as a new version?",
        consequence: [
          twin &&
            h(
              "strong",
              `It would give the same estimates as version ${twin.version}. Only later refits would use this λ. `,
            ),
          "It needs no refit, and serves only once you promote it.",
        ],
        async run(reason) {
          const saved = await post(url`/models/${name}/versions`, {
            from_version: version.version,
            lambda: shown.lambda,
            reason,
          });
          go(versionAddress(name, saved.version));
        },
      });
    const save = isAdmin() && action("Save as a new version", ask);
    const csv = action("Download the table", () =>
      download(path, `${name}-v${version.version}-lambda.csv`, { lambda: shown.lambda }, "text/csv"),
    );
    return [
      h("div.slider", value, h("span.muted", "Simpler"), slider, h("span.muted", "More accurate")),
      verdict,
      columns(
        h(
          "div.stack",
          chart,
          legend(["line", "This λ"], ["faint", "λ = 0, 0.25, 0.5, 0.75 and 1"], ["assay", "Least ξ"]),
        ),
        list,
      ),
      h("div.actions", save, csv),
    ];
  });
  return panel(
    "Error against complexity",
    {
      note: "ξ weighs each candidate's share of the error by λ, and its share of the complexity by 1 − λ. The least ξ wins. The errors here served to pick the members, so quote the held-out scores above.",
    },
    content,
  );
}

function candidates(version, rows, own) {
  const size = (row) => h("span", { title: namesOf(row.members) }, String(row.size));
  const element = table(
    "Candidate ensembles",
    [
      numeric("Members", size),
      numeric("Complexity", (row) => fixed(row.complexity, 0)),
      numeric("RMSE", errorOf(version)),
      numeric("ξ", (row) => fixed(row.xi, 4)),
      column(
        "",
        (row) => [row.selected && badge("normal", "Wins"), row === own && h("span.muted", " this version")],
        "tight",
      ),
    ],
    rows,
    { marked: (row) => row.selected },
  );
  element.classList.add("tall", "dense");
  return element;
}

function drawCurves(chart, scored, guides) {
  const curve = ({ lambda, rows }) => {
    const sorted = rows.toSorted((a, b) => a.size - b.size);
    const hover = (row) => [
      `λ ${fixed(lambda, 2)}, ξ ${fixed(row.xi, 4)}`,
      count(row.size, "member"),
      namesOf(row.members),
    ];
    return { x: sorted.map((row) => row.size), y: sorted.map((row) => row.xi), hover: sorted.map(hover) };
  };
  chart.draw(
    [
      ...guides.map((guide) => ({ ...curve(guide), ...line("line", { width: 1 }) })),
      {
        ...curve(scored),
        ...line("trace", { width: 2 }),
        ...dots("trace", { size: 5 }),
        mode: "lines+markers",
      },
      {
        ...curve({ ...scored, rows: scored.rows.filter((row) => row.selected) }),
        ...dots("ink", { symbol: "diamond", size: 13, line: { color: colour("panel"), width: 1 } }),
      },
    ],
    {
      x: { title: "Members", dtick: Math.ceil(scored.rows.length / 15), fixedrange: true },
      y: { title: "ξ", fixedrange: true },
    },
  );
}
