/** A code fence that is longer than any run of its character in `output`, so the output cannot close it. */
export function fenceFor(output: string): string {
  const fences = [/`+/g, /~+/g].map((runs, index) => {
    const longest = (output.match(runs) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
    return (index === 0 ? "`" : "~").repeat(longest + 1);
  });
  return fences.reduce((shortest, fence) => (fence.length < shortest.length ? fence : shortest));
}
