import { expect, onTestFinished } from "vitest";
import { type Home, type HomeOptions, makeHome } from "./home.ts";
import { type PiOptions, startPi } from "./pi.ts";

/** Pi 1.0.3 says this of itself, if any extension listens for the end of a turn. */
const OLD_PI_QUITS_MID_TURN = "turn_end could not resolve the persisted assistant entry ID";

/** A scratch home that is removed, with all its processes, when the test ends. */
export async function useHome(options?: HomeOptions) {
  const home = await makeHome(options);
  onTestFinished(() => home.remove());
  return home;
}

/** A real Pi with the extension. The test fails if Pi reports an error in an extension, or if Pi does not quit. */
export async function usePi({ home, ...options }: HomeOptions & PiOptions & { home?: Home } = {}) {
  const pi = await startPi(home ?? (await useHome(options)), options);
  onTestFinished(async () => {
    await pi.stop();
    expect(
      pi.events.filter(({ type, error }) => type === "extension_error" && error !== OLD_PI_QUITS_MID_TURN),
    ).toEqual([]);
  });
  return pi;
}
