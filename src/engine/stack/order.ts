import type { Service } from "../store/journal/services.ts";

export const serviceNamed = <T extends Service>(services: readonly T[], name: string): T | undefined =>
  services.find((service) => service.name.toLowerCase() === name.trim().toLowerCase());

/** Those of `among` that a service starts after. */
export const needsOf = <T extends Service>({ spec }: Service, among: readonly T[]): T[] =>
  (spec.after ?? []).flatMap((name) => serviceNamed(among, name) ?? []);

/** `wanted` and the services that they start after, each one behind those that it needs. A cycle is cut where it closes. */
export function inStartOrder<T extends Service>(
  wanted: readonly T[],
  among: readonly T[],
  onCycle?: (cycle: readonly T[]) => void,
): T[] {
  const seen = new Set<T>();
  const withNeeds = (service: T, trail: readonly T[]): T[] => {
    if (trail.includes(service)) onCycle?.([...trail.slice(trail.indexOf(service)), service]);
    if (seen.has(service)) return [];
    seen.add(service);
    return [...needsOf(service, among).flatMap((need) => withNeeds(need, [...trail, service])), service];
  };
  return wanted.flatMap((service) => withNeeds(service, []));
}
