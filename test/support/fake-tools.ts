// The six tools over the fake engine: their logic and wording in virtual time, with no Pi and no process.
import { Subject } from "rxjs";
import { prepareArguments } from "../../src/tools/calls/arguments.ts";
import { composeMessage } from "../../src/tools/notices/message.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { fakeEngine } from "./fake-engine.ts";

const SETTINGS = { promoteAfterSeconds: 120, headlessWaitSeconds: 600, allowInput: true };

export function fakeTools(settings = {}, ctx = {}) {
  const world = fakeEngine({ ...SETTINGS, ...settings });
  const { engine } = world;
  const messages = new Subject();
  const tools = new Toolbox({
    engine,
    settings: engine.settings,
    messages,
    canReadTasks: () => true,
    checkOwnsBash() {},
  });
  let count = 0;

  /** Begins a call. Its promise never rejects: an error becomes a result, as in Pi. */
  async function begin(name, args = {}, signal = undefined) {
    const call = { id: `call-${++count}`, signal, ctx: { cwd: "/", mode: "rpc", ...ctx } };
    const from = world.now();
    try {
      const {
        content,
        structuredContent,
        isError = false,
      } = await tools.execute(name, prepareArguments(name, args), call);
      return { text: content[0].text, data: structuredContent, isError, ms: world.now() - from };
    } catch (error) {
      return { text: error.message, isError: true, ms: world.now() - from };
    }
  }

  /** Lets time pass until `promise` has settled, and no longer. */
  async function settle(promise) {
    let isSettled = false;
    void promise.then(() => {
      isSettled = true;
    });
    for (await world.pass(); !isSettled; ) {
      if (world.now() > 3_600_000) throw new Error("The call never returned.");
      await world.pass((world.scheduler.actions[0]?.delay ?? world.now() + 1) - world.now());
    }
    return promise;
  }

  return {
    ...world,
    tools,
    messages,
    begin,
    settle,
    /** Makes a call, does `meanwhile` once it has begun, and gives its result. */
    async call(name, args = {}, meanwhile = () => {}) {
      const result = begin(name, args);
      await world.pass();
      await meanwhile();
      return settle(result);
    },
    /** Starts a job that prints `output` and, if there is a `code`, exits with it. Gives its id. */
    async job(output = "", code = undefined) {
      const id = (await settle(begin("bash", { command: "job", background: true }))).data.task_id;
      const command = world.commandOf(engine.tasks.get(id));
      command.print(output);
      if (code !== undefined) command.exit(code);
      await world.pass();
      return id;
    },
    /** The fake command of a listed task. */
    command: (id = "bg-1") => world.commandOf(engine.tasks.get(id)),
    /** Delivers the notices that are ready, and gives the message's text. */
    notice() {
      const { id, notices } = world.send();
      world.dispatch({ type: "arrived", id });
      return notices.length > 0 ? composeMessage(notices).message.content : "";
    },
  };
}
