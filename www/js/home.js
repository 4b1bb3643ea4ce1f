// The site holds the package, and only the browser knows where the site is.
import { element, show } from "./page.js";

show("install", `npm install ${/** @type {HTMLAnchorElement} */ (element("tarball")).href}`);
