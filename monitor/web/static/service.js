// The service's health, its models, and notices about either.

import { byId, fill, showList } from "./dom.js";
import { count, counted, duration, joined, moment, quantity, secondsBetween, some, words } from "./format.js";

const REJECTION_IS_NEWS_S = 300;
const SIGNALS_NAMED = 10;
const OUTCOMES = {
  promoted: "Promoted a new version",
  refused: "Kept this version",
  too_little_evidence: "Too little evidence",
  failed: "Failed",
};

export function showService(status) {
  const { latest_rejection: rejection } = status;
  fill(byId("service"), {
    health: status.problem || "Healthy",
    broker: brokerTrouble(status) || (status.ready ? "Connected and subscribed" : "Connected"),
    messages: joined(
      `${count(status.received)} received since the start`,
      status.sequence_gaps && `${count(status.sequence_gaps)} never arrived`,
    ),
    rejected: tally(status.rejected),
    dropped: tally(status.dropped),
    rejection: rejection ? `${moment(rejection.at)} on ${rejection.topic}\n${rejection.cause}` : "none",
  });
  showList(byId("models"), "model-template", status.models, (model) => model.name, showModel);
  const shown = Object.entries(notices(status)).filter(([, text]) => text);
  showList(byId("notices"), "notice-template", shown, ([key]) => key, (node, [, text]) => fill(node, { text }));
}

/** An unhealthy service is not ready either, but that is no fault of the broker's. */
function brokerTrouble({ connected, ready, problem }) {
  if (!connected) return "Not connected to the broker";
  return ready || problem ? "" : "Not subscribed at the broker";
}

function tally(counts) {
  const parts = Object.entries(counts).filter(([, number]) => number);
  return parts.map(([reason, number]) => `${words(reason)}: ${count(number)}`).join(" · ") || "none";
}

function notices(status) {
  const { latest_rejection: rejection } = status;
  const recent = rejection && secondsBetween(rejection.at, status.now) < REJECTION_IS_NEWS_S;
  const found = {
    problem: status.problem && `The service is unhealthy: ${status.problem}`,
    broker: brokerTrouble(status) && `${brokerTrouble(status)}, so readings are not arriving.`,
    settings: status.settings_problem && `The changed settings were refused: ${status.settings_problem}`,
    queue: status.queues_lost && "The broker lost this service's queue, so readings sent during an outage may be missing.",
    rejection: recent && `A message on ${rejection.topic} was rejected: ${rejection.cause}`,
  };
  for (const { name, version, refused, retraining } of status.models) {
    found[`refused ${name}`] = refused && `Model ${name} stays on version ${version}: ${refused}`;
    found[`failed ${name}`] = retraining?.outcome === "failed" && `Retraining of ${name} failed: ${retraining.summary}`;
  }
  return found;
}

function showModel(card, model) {
  fill(card, {
    name: `Model ${model.name}`,
    version: `${model.version}, trained ${moment(model.trained_at)}`,
    signals: some(model.signals, SIGNALS_NAMED),
    scores: joined(
      model.period ? `a record every ${duration(model.period)}` : "independent rows",
      `threshold ${quantity(model.threshold)}`,
    ),
    precision: precision(model),
    retraining: model.retraining ? decision(model.retraining) : "Has not run",
  });
  card.querySelector("a").href = `report?${new URLSearchParams({ model: model.name })}`;
}

function precision({ precision: share, verdicts: { confirmed, dismissed, missed } }) {
  const judged = counted(confirmed + dismissed, "alarm");
  return joined(
    share === null
      ? "No alarm was judged in the last 30 days"
      : `${Math.round(100 * share)}%: ${count(confirmed)} confirmed of ${judged} judged in the last 30 days`,
    missed && counted(missed, "missed fault"),
  );
}

function decision({ outcome, finished_at: finished, next_due_at: next, summary }) {
  return `${joined(OUTCOMES[outcome], moment(finished), next && `next ${moment(next)}`)}\n${summary}`;
}
