// The server's JSON API.

const UNREACHABLE = "gerund is not running any more. Start it again, and open the address that it prints.";

export async function send(method, path, body, options = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`/api${path}`, { method, ...json, ...options }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw new Error(problemIn(await response.text()));
  return response;
}

export const ask = async (...request) => (await send(...request)).json();

export function mediaPath(video, kind, query = {}) {
  return `/videos/${video.id}/${kind}?${new URLSearchParams({ v: video.version, ...query })}`;
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
export function upload(file, onProgress) {
  const request = new XMLHttpRequest();
  const done = new Promise((resolve, reject) => {
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onabort = () => resolve(null);
    request.onerror = () => reject(new Error("it could not be sent. Is it a file, and is gerund running?"));
    request.onload = () =>
      request.status === 201
        ? resolve(JSON.parse(request.responseText))
        : reject(new Error(problemIn(request.responseText)));
  });
  request.open("POST", `/api/uploads?${new URLSearchParams({ name: file.name })}`);
  request.send(file);
  return { done, cancel: () => request.abort() };
}

function problemIn(text) {
  try {
    return JSON.parse(text).error;
  } catch {
    return "Something went wrong. The window that runs gerund says what.";
  }
}
