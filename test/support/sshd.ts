// A real OpenSSH server on loopback, with scratch keys.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { freePort } from "./free-port.ts";
import type { Home } from "./home.ts";
import { until } from "./until.ts";

const SSHD = "/usr/sbin/sshd";
const SPARE_UID = 61234;
const isRoot = process.getuid() === 0;
/** As root, sshd wants a system account and system folders. So it runs as a spare user that only it knows. */
const NSS_WRAPPER = ["x86_64", "aarch64"].map((cpu) => `/usr/lib/${cpu}-linux-gnu/libnss_wrapper.so`).find(existsSync);

/** What this machine lacks in order to run the server, if anything. */
export const sshdLacks = !existsSync(SSHD) ? "OpenSSH's sshd" : isRoot && !NSS_WRAPPER ? "libnss-wrapper" : undefined;

/** Its processes, and the commands they run, count among those of `home` and end with it. */
export async function useSshd(home: Home) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "sshd-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const at = (name: string) => join(root, name);
  const write = (name: string, lines: string[]) => writeFileSync(at(name), `${lines.join("\n")}\n`);
  const [port, user] = [await freePort(), isRoot ? "guest" : userInfo().username];
  const { SCRATCH_HOME } = home.env;

  mkdirSync(at("work"));
  for (const key of ["host", "client"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", at(key)]);
  write("passwd", [`${user}:x:${SPARE_UID}:${SPARE_UID}::${root}:/bin/bash`]);
  write("group", [`${user}:x:${SPARE_UID}:`]);
  write("sshd_config", [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${at("host")}`,
    `AuthorizedKeysFile ${at("client.pub")}`,
    `SetEnv SCRATCH_HOME=${SCRATCH_HOME} HOME=${root}`,
    ...["UsePAM no", "StrictModes no", "PidFile none", "PermitUserRC no"],
  ]);
  write("ssh_config", [
    "Host testbox",
    ...["HostName 127.0.0.1", `Port ${port}`, `User ${user}`, `IdentityFile ${at("client")}`],
    ...["IdentitiesOnly yes", "IdentityAgent none", "StrictHostKeyChecking accept-new", "LogLevel ERROR"],
    `UserKnownHostsFile ${at("known_hosts")}`,
  ]);
  chmodSync(root, 0o755);
  if (isRoot) for (const name of [".", "host", "work"]) chownSync(at(name), SPARE_UID, SPARE_UID);
  const asSpareUser = { LD_PRELOAD: NSS_WRAPPER, NSS_WRAPPER_PASSWD: at("passwd"), NSS_WRAPPER_GROUP: at("group") };

  let listener: ReturnType<typeof spawn>;
  async function start() {
    let printed = "";
    listener = spawn(SSHD, ["-D", "-e", "-f", at("sshd_config")], {
      env: { SCRATCH_HOME, ...(isRoot && asSpareUser) },
      stdio: ["ignore", "ignore", "pipe"],
      ...(isRoot && { uid: SPARE_UID, gid: SPARE_UID }),
    });
    listener.stderr.on("data", (chunk) => {
      printed += chunk;
    });
    await until(
      () => printed.includes("listening"),
      () => `sshd to listen: ${printed}`,
    );
  }

  /** Kills the listener and its connections, and leaves the commands running. */
  async function drop() {
    if (listener.exitCode !== null || listener.signalCode !== null) return;
    const rows = execFileSync("ps", ["-Ao", "pid=,ppid=,comm="], { encoding: "utf8" }).trim().split("\n");
    const daemons = rows.filter((row) => row.includes("sshd")).map((row) => row.trim().split(/\s+/).map(Number));
    const ours = new Set([listener.pid]);
    for (const member of ours) for (const [pid, parent] of daemons) if (parent === member) ours.add(pid);
    const exited = once(listener, "exit");
    // `kill` goes on past one that has just ended.
    spawn("kill", ["-KILL", ...[...ours].map(String)], { stdio: "ignore" });
    await exited;
  }

  onTestFinished(drop);
  await start();
  return {
    start,
    drop,
    folder: at("work"),
    args: ["--ssh", `testbox:${at("work")}`, "--ssh-config", at("ssh_config")],
  };
}
