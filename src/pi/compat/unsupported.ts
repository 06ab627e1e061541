import { VERSION } from "@earendil-works/pi-coding-agent";

/** What to tell the person when a private part of Pi is not as we knew it. A newer Pi alone is no cause for a warning. */
export const unsupported = (consequence: string): string =>
  `${consequence} in this Pi (${VERSION}). Pi 1.0.3 to 1.10 were tested; update pi-bg-streams.`;
