// Whether the user may change anything. The service enforces that; the console only leaves out the controls.
import { get, key } from "./api.js";

const roles = new Map();

/** Ask once for each key. Without one, the service either allows everything or asks for a key. */
export async function learnRole() {
  const secret = key.get();
  if (secret && !roles.has(secret)) roles.set(secret, await get("/role"));
}

export const isAdmin = () => !key.get() || roles.get(key.get()) === "admin";
