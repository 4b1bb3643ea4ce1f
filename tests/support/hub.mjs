// A Hub on loopback, which answers as the real one does: by commits, in pages, and with redirects to signed URLs elsewhere.
import { listen, ranged } from "./servers.mjs";

const PAGE = 2;

/**
 * `commits` has the files of each commit, by their paths, and `branches` the commit of each name. Both may be changed.
 * With a `token`, the repository is private.
 */
export async function mockHub({ repository, commits, branches, token }) {
  const [requests, state] = [[], { signature: 0, limited: 0 }];
  const allow = (response) =>
    response.setHeader("Access-Control-Allow-Origin", "*").setHeader("Access-Control-Expose-Headers", "*");
  const store = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url, store.url);
    const [, commit, ...path] = decodeURIComponent(pathname).split("/");
    requests.push({ kind: "store", path: path.join("/"), authorization: request.headers.authorization });
    if (Number(searchParams.get("signature")) !== state.signature) return allow(response).writeHead(403).end();
    ranged(request, allow(response), { file: commits[commit][path.join("/")] });
  });
  const api = repository.startsWith("datasets/") ? repository : `models/${repository}`;
  const form = new RegExp(`^/(?:api/${api}/(revision|tree)|${repository}/(resolve))/([^/]+)/?(.*)$`);
  const hub = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url, hub.url);
    const [, kind, resolve, revision, path] = Array.from(form.exec(pathname) ?? [], (part = "") =>
      decodeURIComponent(part),
    );
    const commit = branches[revision] ?? revision;
    const json = (value, headers) =>
      response.writeHead(200, { "Content-Type": "application/json", ...headers }).end(JSON.stringify(value));
    requests.push({ kind: kind || resolve, revision, path });
    allow(response);
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    if (!commits[commit]) return response.writeHead(404).end();
    if (kind === "revision") return json({ id: repository.replace("datasets/", ""), sha: commit });
    if (kind === "tree") {
      const prefix = path && `${path}/`;
      const below = Object.keys(commits[commit]).filter((file) => file.startsWith(prefix));
      const paths = [...new Set(below.map((file) => prefix + file.slice(prefix.length).split("/")[0]))];
      const first = Number(searchParams.get("cursor"));
      const entry = (own) => ({
        type: own in commits[commit] ? "file" : "directory",
        oid: "0",
        size: commits[commit][own]?.length ?? 0,
        path: own,
      });
      const next = first + PAGE < paths.length && {
        Link: `<${hub.url}${pathname}?cursor=${first + PAGE}>; rel="next"`,
      };
      return paths.length > 0 ? json(paths.slice(first, first + PAGE).map(entry), next) : response.writeHead(404).end();
    }
    if (state.limited-- > 0) return response.writeHead(429, { RateLimit: '"resolvers";r=0;t=1' }).end();
    if (!commits[commit][path]) return response.writeHead(404).end();
    const location = `${store.url}/${commit}/${encodeURI(path).replace("#", "%23")}?signature=${state.signature}`;
    const about = { "X-Repo-Commit": commit, "X-Linked-Etag": '"1"', "X-Linked-Size": commits[commit][path].length };
    response.writeHead(302, { Location: location, ...about }).end();
  });
  return { url: hub.url, requests, state, close: () => [hub.close(), store.close()] };
}
