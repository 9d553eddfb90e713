// Talking to the JSON API. A failure becomes an Error whose message can be shown as it is.

export function address(path, query = {}) {
  // From the origin: `fetch` refuses a base address that holds a user and password.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, value);
  }
  return url.href;
}

export const get = (path, query) => send(address(path, query));

export const post = (path, body = {}) =>
  send(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

async function send(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw outage("the dashboard's server does not answer");
  }
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  if (!isJson) throw outage(`the dashboard's server answered with status ${response.status}`);
  const answer = JSON.parse(text, keepLongSeeds);
  // A mistake in what the user wrote is no fault of the service that found it.
  if (response.status === 400) throw new Error(answer.error.replace(/^(\w+ service at \S+: )+/, ""));
  if (response.status === 503) throw outage(answer.error);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const outage = (message) => Object.assign(new Error(message), { isOutage: true });

// A seed has up to 63 bits, and a number keeps 53.
function keepLongSeeds(name, value, context) {
  return name === "seed" ? (context?.source ?? value) : value;
}

// Calls `refresh` now and after each pause, while the tab is in sight. Calls never overlap.
export async function poll(seconds, refresh) {
  await refresh();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (!document.hidden) await refresh();
  }
}
