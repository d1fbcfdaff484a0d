// Requests to the server. Addresses are relative to the page's, which holds the token.

export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new ServerError("The server does not answer. Is tubeseg review still running?", 0);
  });
  if (!response.ok) throw new ServerError(await response.text(), response.status);
  return response;
}

const json = async (path, options) => (await request(path, options)).json();
const filmPath = (id) => `films/${encodeURIComponent(id)}`;

export const getChoices = () => json("choices");
export const getStatus = () => json("status");
export const getOrder = (show, search) => json(`order?${new URLSearchParams({ show, search })}`);
export const getRows = (ids) => json(`rows?${new URLSearchParams(ids.map((id) => ["id", id]))}`);
export const getFilm = (id) => json(filmPath(id));
export const getLabels = async () => (await request("labels.jsonl")).blob();
export const outputAddress = (id, kind) => `${filmPath(id)}/outputs/${encodeURIComponent(kind)}`;

/** Save one edit of the `revision` that the reviewer was looking at, and get the film as it is now. */
export function postEdit(id, revision, edit) {
  const headers = { "Content-Type": "application/json" };
  return json(filmPath(id), { method: "POST", headers, body: JSON.stringify({ revision, edit }) });
}

/** Every pixel of a film, as 16-bit grey levels. */
export async function getPixels(id) {
  const response = await request(`${filmPath(id)}/pixels`);
  const [rows, cols] = response.headers.get("Film-Shape").split(",").map(Number);
  return { rows, cols, greys: new Uint16Array(await response.arrayBuffer()) };
}
