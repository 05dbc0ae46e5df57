// The reasons for a lower quality in a few words, for lists that have only their codes.
import { sentence } from "./format.js";

const NAMES = {
  missing: "A tag has no value",
  unseen_category: "A state that no assay had",
  outside_limits: "A tag is beyond its engineering limits",
  stale: "A tag has stopped reporting",
  frozen: "A tag has stopped moving",
  too_much_missing: "Too many tags have no value",
  outside_envelope: "Unlike the assays' conditions",
  far_outside_envelope: "Far from the assays' conditions",
  excursion: "An upset within the window",
  disagrees: "A tag disagrees with the others",
  worse_of_two: "Doubtful readings, taken at their worst",
  cannot_choose: "Doubtful readings decide the label",
  after_stop: "Soon after a stop",
  no_skill: "No better than a constant guess",
  contradicted: "The latest assays contradict it",
  held_assay: "An assay is held",
  unproven_line: "The line is not proven",
  unconfirmed_tags: "Its tags are not confirmed",
  no_interval: "Too few assays for an interval",
  partial_window: "Part of the window has no readings",
  warming_up: "Too few readings so far",
  not_running: "The plant is not running",
};

export const reasonName = (code) => NAMES[code] ?? sentence(code);
