// Calls to the service.

const PATIENCE_MS = 8000;

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Parameters that are empty, false or missing are left out. */
export function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return call(`${path}?${query}`, {});
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch {
    throw new ApiError("the service does not answer");
  }
  if (response.status === 401) throw new ApiError("reload this page to sign in again", 401);
  if (!response.ok) throw new ApiError(answer.error, response.status);
  return answer;
}
