/** Pi's environment without what makes tools act as under an agent: vitest, for one, then runs once and exits. */
export function withoutAgentVariables(inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { AI_AGENT: _name, PI_CODING_AGENT: _isPi, ...env } = inherited;
  // Tools also look for `.pi/agent` in PATH. Pi keeps `rg` and `fd` there, so the folder stays, spelled another way.
  for (const name of Object.keys(env).filter((name) => name.toUpperCase() === "PATH")) {
    env[name] = env[name]?.replace(/\.pi([\\/])agent/g, ".pi$1.$1agent");
  }
  return env;
}
