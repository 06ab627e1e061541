import type { Desk } from "./desk.ts";
export const complete = (_d: Desk, _p: string) => null;
export const runCommand = async (_d: Desk, _l: string, _c: unknown) => {};
