/** Random choices, the same for the same seed. */
export function randomFrom(seed: number) {
  let state = seed >>> 0;
  const below = (limit: number) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return {
    below,
    pick: <T>(items: T[]) => items[below(items.length)],
    shuffled: <T>(items: T[]) => items.reduce<T[]>((deck, item) => deck.toSpliced(below(deck.length + 1), 0, item), []),
  };
}
export type Random = ReturnType<typeof randomFrom>;
