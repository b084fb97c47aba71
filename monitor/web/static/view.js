// What the operator is looking at. The selection lives in the address, so it can be linked to.

export function selection() {
  const address = new URLSearchParams(location.hash.slice(1));
  return { asset: address.get("asset"), alarm: Number(address.get("alarm")) || null };
}

export function linkTo(asset, alarm) {
  return `#${new URLSearchParams(alarm ? { asset, alarm } : { asset })}`;
}

/** Ask for a refresh now: a filter changed or an action was taken. */
export function changed() {
  document.dispatchEvent(new Event("viewchange"));
}
