/** @type {(cents: number, percent: number) => number} */
export const discounted = (cents, percent) => cents - Math.round((cents * percent) / 100);
