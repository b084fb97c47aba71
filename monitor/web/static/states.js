// The words and tones for an asset's condition.

export const LABELS = {
  all: "All assets",
  unacknowledged: "New alarm",
  alarm: "In alarm",
  bad_data: "Bad data",
  drifting: "Drifting",
  shelved: "Shelved",
  warming_up: "Warming up",
  stopped: "Stopped",
  normal: "Normal",
};

export const TONES = { unacknowledged: "alarm", alarm: "alarm", bad_data: "doubt", drifting: "doubt" };

/** An asset's badge. A shelved alarm is named, but gets no colour. */
export function condition(asset) {
  if (!asset.alarm) return { kind: asset.state, label: LABELS[asset.state] };
  if (asset.shelf) return { kind: "shelved", label: "Shelved alarm" };
  const kind = asset.unacknowledged ? "unacknowledged" : "alarm";
  return { kind, label: LABELS[kind] };
}
