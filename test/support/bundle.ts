/** Pi loads the bundle, so the tests run what users get. */
export const setup = async () => void (await import("../../scripts/bundle.mjs"));
