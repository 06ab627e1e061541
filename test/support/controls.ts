// A Pi extension that lets RPC clients do what only the terminal UI has commands for.
export default function controls(pi) {
  pi.registerCommand("do-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("do-ping", { handler: async (number, ctx) => ctx.ui.notify(`pong ${number}`) });
  pi.registerCommand("do-reload-if-idle", {
    handler: async (_args, ctx) => void (ctx.isIdle() && (await ctx.reload())),
  });
  pi.registerCommand("do-tree", { handler: async (entryId, ctx) => void (await ctx.navigateTree(entryId)) });
}
