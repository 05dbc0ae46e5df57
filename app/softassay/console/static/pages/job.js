// A fit in progress. When it succeeds, its version takes this page's place.
import { ApiError, get, remove, url } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { every, reload } from "../lib/visit.js";
import { action } from "../parts/forms.js";
import { heading, link, notice, prose } from "../parts/layout.js";
import { deleteVersionButton, refitAddress, versionAddress, versionPath } from "../parts/model.js";

const WAITING =
  "Waiting for a worker. If this lasts, another fit is running or no worker is: `softassay worker` starts one.";

export async function render(_query, id) {
  const path = url`/jobs/${id}`;
  const job = await get(path);
  const title = heading(`${job.model}, version ${job.version}`, { back: ["#/fit", "Fit"] });
  if (job.status === "failed" || job.status === "cancelled") return [title, await ended(job)];

  const bar = h("progress", { max: 1, "aria-label": "Progress of the fit" });
  const state = h("p");
  const trouble = h("div");

  function show({ status, progress }) {
    const address = versionAddress(job.model, job.version);
    if (status === "running") bar.value = progress;
    if (status === "running" || status === "queued") {
      patch(state, status === "running" ? h("strong", `Fitting… ${percent(progress)}`) : prose(WAITING));
      return true;
    }
    if (status === "succeeded" && location.hash !== address) location.replace(address);
    else reload();
    return false;
  }

  every(0.4, async () => {
    try {
      const latest = await get(path, {}, 10);
      patch(trouble);
      return show(latest);
    } catch (error) {
      patch(
        trouble,
        notice("warning", `${error.message} The fit is not lost: it goes on when the service is back.`),
      );
    }
  });
  const cancel = isAdmin() && action("Cancel the fit", () => remove(path).then(reload));
  return [
    title,
    h(
      "section.panel",
      state,
      bar,
      trouble,
      h("div.actions", cancel, h("span.muted", "You can leave this page. The fit goes on.")),
    ),
  ];
}

async function ended(job) {
  const version = await get(versionPath(job.model, job.version));
  const why = job.problem ? new ApiError(422, job.problem).message : job.error;
  return [
    job.status === "failed"
      ? notice("alarm", h("strong", "The fit failed. "), prose(why))
      : notice("quiet", "The fit was cancelled."),
    isAdmin() &&
      h("div.actions", link(refitAddress(version), "Fit again", "primary"), deleteVersionButton(version)),
  ];
}
